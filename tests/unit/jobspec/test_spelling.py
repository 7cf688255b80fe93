import pytest

from simoom.errors import Unsupported
from simoom.jobspec import spell_for, unobeyed
from support.job_text import job_text, read

OLDEST = frozenset({"legacy-durations"})
LEGACY = OLDEST | {"legacy-prevent"}
BLOCK = frozenset({"block"})
BOTH = LEGACY | BLOCK


def job_with(group):
    return read(job_text(group=group))


@pytest.mark.parametrize(
    ("block", "legacy"),
    [
        ('lost_after = "1m"', 'max_client_disconnect = "1m"'),
        ('stop_on_client_after = "1m"', 'stop_after_client_disconnect = "1m"'),
        ("replace = false", "prevent_reschedule_on_lost = true"),
    ],
)
def test_a_spelling_is_translated_only_if_the_target_ignores_it(block, legacy):
    new, old = job_with(f"disconnect {{ {block} }}"), job_with(legacy)
    assert spell_for(new, LEGACY) == spell_for(old, LEGACY) == spell_for(old, BOTH) == old
    assert spell_for(old, BLOCK) == spell_for(new, BLOCK) == spell_for(new, BOTH) == new
    assert unobeyed(new, BOTH) == unobeyed(old, BOTH) == []
    assert "ignores the disconnect block" in unobeyed(new, LEGACY)[0]
    assert f"ignores {legacy.split()[0]}; use {block.split()[0]}" in unobeyed(old, BLOCK)[0]


def test_mixed_spellings_become_one_block():
    mixed = job_with('max_client_disconnect = "1m"\ndisconnect { replace = false }')
    assert spell_for(mixed, BOTH) == job_with('disconnect {\nlost_after = "1m"\nreplace = false\n}')


@pytest.mark.parametrize(
    ("group", "spellings", "what"),
    [
        ('disconnect { reconcile = "keep_original" }', LEGACY, "keep_original"),
        ("disconnect { replace = false }", OLDEST, "replace = false"),
        ("prevent_reschedule_on_lost = true", OLDEST, "prevent_reschedule_on_lost"),
        (
            'disconnect {\nlost_after = "1m"\nreplace = false\n}\n'
            'reschedule {\nattempts = 1\ninterval = "1h"\nunlimited = false\n}',
            LEGACY,
            "reschedule attempts",
        ),
    ],
)
def test_what_the_target_cannot_say_is_unsupported(group, spellings, what):
    with pytest.raises(Unsupported, match=what):
        spell_for(job_with(group), spellings)
