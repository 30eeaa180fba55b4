"""SVM kernels, prediction, fitting, tuning and scores."""
