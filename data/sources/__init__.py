"""Find labelled images in folders, label tables and named sets. No image is decoded here, but for `sample`."""
