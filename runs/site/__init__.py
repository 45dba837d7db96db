"""The Django app, labelled `runs`. Each folder is a feature, with its writes, reads, views, API and URLs."""
