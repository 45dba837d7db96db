from django.dispatch import Signal

# Sent inside the write that records a moderator's decision, with `case`, `decision` and `site_address`.
# Its sender is the class of the case's kind. What a receiver writes commits with the decision, or not at all.
case_decided = Signal()
