"""Reads projects' series: what changed at a revision, their pages, and the news that members follow."""
