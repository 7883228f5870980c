"""The gallery, scores against strangers, and the jobs that answer with them."""
