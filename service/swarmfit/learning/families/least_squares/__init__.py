"""Penalized least squares on a centered target, shared by the linear, kernel and blend families.

The target is one numeric column in regression, and one indicator column per class in classification. One implementation
therefore serves both tasks, and leave-one-group-out residuals have a closed form.
"""
