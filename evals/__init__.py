"""The generated advisory corpus that siftkit searches, and the tasks that are asked about it."""
