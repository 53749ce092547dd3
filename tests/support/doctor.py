"""Reading what ttop doctor prints."""
import re


def reasons_in(report):
    """Each check's reason, which is empty if it works."""
    rows = re.findall(r"^  (yes|NO) +(.*)\n((?: {8}.*\n)*)", report, re.MULTILINE)
    assert all((verdict == "NO") == bool(reason) for verdict, _, reason in rows)
    return {name: " ".join(reason.split()) for _, name, reason in rows}
