"""The loop on the head node: observe, record, refit, top up.

`ledger`, `reconcile`, `verdicts`, `health` and `planning` decide, and do no I/O. The rest acts.
"""
