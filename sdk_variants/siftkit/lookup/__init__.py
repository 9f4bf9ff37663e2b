"""Looking facts up in an index, with answers that are short enough to print and exact enough to cite."""
