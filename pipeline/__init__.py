"""Everything that knows both images and labels: classifiers, training, scores, reports and the command line."""
