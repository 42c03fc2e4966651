"""Changing a last layer, on made-up features whose variance lies in a few directions."""

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.nn.functional import cross_entropy, one_hot

from roadweather.schema.errors import InputError
from roadweather.schema.heads import Choice, Quantity
from roadweather.training import memory
from roadweather.training.last_layer import Seen, change_for

WIDTH = 64
HEAD = Choice("sky", ["a", "b"], temperature=0.5)


def features(count, seed):
    noise = torch.randn(count, 1, WIDTH, generator=torch.Generator().manual_seed(seed))
    return 0.3 + noise / torch.arange(1, WIDTH + 1)


OLD = features(500, 0)
MEMORY = memory.strongest(OLD[:, 0] / len(OLD) ** 0.5, 16)


def change(head, photos, logits, targets, known=MEMORY, max_drift=1.0):
    seen = Seen(photos, logits, targets, torch.ones(len(photos), dtype=torch.bool))
    return change_for(head, seen, len(photos), known, max_drift, cross_entropy, balance=True)


def drift(step, unit=HEAD.temperature):
    return float((OLD @ step.T / unit).square().sum(-1).mean().sqrt())


def test_a_misread_camera_is_fixed_and_other_photos_hardly_move():
    camera = features(40, 1) / 4 + torch.eye(WIDTH)[40]
    misread, wanted = torch.tensor([1.0, -1]).expand(20, 1, 2), torch.eye(2)[1].expand(20, 1, 2)
    step = change(HEAD, camera[:20], misread, wanted)
    assert ((misread + camera[20:] @ step.T).argmax(-1) == 1).all()
    assert drift(step) < 0.3


@settings(max_examples=8)
@given(st.integers(1, 99), st.integers(2, 300), st.floats(0.1, 2), st.booleans())
def test_no_labels_move_the_old_answers_beyond_the_limit(seed, count, limit, has_memory):
    photos, wanted = features(count, seed), torch.eye(2)[1].expand(count, 1, 2)
    known = MEMORY if has_memory else memory.worst_case(photos)
    step = change(HEAD, photos, 5 - 10 * wanted, wanted, known, limit)
    assert 0 < drift(step) <= 1.05 * limit


def test_photos_that_were_read_right_change_nearly_nothing():
    wanted = one_hot(torch.arange(20) % 2).float()[:, None]
    assert drift(change(HEAD, features(20, 2), 4 * wanted, wanted)) < 0.01


def test_a_new_head_learns_without_a_limit():
    photos = features(200, 3)
    truth = (photos[:, 0, 1] > 0.5).long()
    wanted = one_hot(truth[:100]).float()[:, None]
    step = change(HEAD, photos[:100], 0 * wanted, wanted, known=None, max_drift=1e-6)
    assert ((photos[100:, 0] @ step.T).argmax(-1) == truth[100:]).float().mean() > 0.85


def test_a_quantity_moves_its_value_and_keeps_its_expected_error():
    camera, head = features(20, 4) / 4 + torch.eye(WIDTH)[40], Quantity("depth", adaptive=True)
    step = change(head, camera, torch.zeros(20, 1, 2), torch.ones(20, 1, 2))
    assert (camera @ step[0]).mean() == pytest.approx(1, abs=0.1) and not step[1].any()


def test_a_memory_is_stored_as_text_and_a_damaged_one_is_refused():
    text = memory.encode(MEMORY)
    assert memory.decode(text, WIDTH).allclose(MEMORY, atol=2e-3)
    for damaged, width in ((text[:200], WIDTH), ("?", WIDTH), (text, WIDTH + 1)):
        with pytest.raises(InputError, match="damaged"):
            memory.decode(damaged, width)
