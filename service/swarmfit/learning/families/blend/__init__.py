"""The default model: a stacked ensemble of ridge, kernel ridge and k-NN models, weighted by out-of-sample error."""
