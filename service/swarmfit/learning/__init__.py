"""Model training and evaluation on in-memory arrays.

`ModelTrainer` turns rows and settings into a model: imputation, encoding, scaling, screening and the search all happen
inside it. The served model is trained on all rows. A held-out score comes from the same procedure, trained on some rows
and scored on the others, so nothing can leak from the scored rows into the model.

Each fast path is a float32 kernel that scores a whole population per call, and has a simple float64 reference
implementation in the tests.
"""
