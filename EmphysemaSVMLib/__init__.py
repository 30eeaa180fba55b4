"""Emphysema segmentation and regional figures from chest CT, by texture and an SVM."""
