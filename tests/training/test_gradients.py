import math

import pytest
import torch
from torch import nn

from dataprep import training


def with_gradients(dtype=torch.float32, **gradients):
    model = nn.ParameterDict({name: torch.zeros(2, dtype=dtype) for name in [*gradients, "unused"]})
    for name, values in gradients.items():
        model[name].grad = torch.tensor(values, dtype=dtype)
    return model


def test_norms():
    model = with_gradients(a=[3, -4], b=[0, 12])
    assert [training.grad_norm(model, p) for p in (1, 2, math.inf)] == [19, 13, 12]
    assert (training.grad_norms(model), training.grad_norms(model, per_element=True)) == (
        {"a": 5, "b": 12},
        {"a": 2.5, "b": 6},
    )
    assert training.grad_norm(with_gradients(torch.float16, a=[45056, 60000])) == pytest.approx(
        math.hypot(45056, 60000)
    )
    assert training.grad_norm(nn.Linear(1, 1)) == 0


def test_clipping_leaves_out_what_is_excluded():
    model = with_gradients(a=[3, 4], stop=[30, 40])
    assert training.clip_gradients(model, 1, exclude=["stop"]) == (5, False)
    assert (model.a.grad.tolist(), model.stop.grad.tolist()) == (pytest.approx([0.6, 0.8]), [30, 40])
    assert training.clip_gradients(model.parameters(), 100, exclude=[model.a]) == (50, False)
    assert model.stop.grad.tolist() == [30, 40]


@pytest.mark.parametrize("bad", [math.nan, math.inf])
@pytest.mark.parametrize("exclude", [(), "b"])
def test_a_bad_gradient_means_skip_and_nothing_is_touched(bad, exclude):
    model = with_gradients(a=[3, 4], b=[bad, 1])
    assert training.clip_gradients(model, 1, exclude)[1] is True
    assert (model.a.grad.tolist(), model.b.grad[1]) == ([3, 4], 1)


def test_clipping_with_a_grad_scaler():
    weight, scaler = nn.Parameter(torch.zeros(2)), torch.amp.GradScaler("cpu", init_scale=1024)
    optimizer = torch.optim.SGD([weight], 1)
    for slope, skipped in (([3.0, 4.0], False), ([math.inf, 1.0], True)):
        optimizer.zero_grad()
        scaler.scale(weight @ torch.tensor(slope)).backward()
        scaler.unscale_(optimizer)
        assert training.clip_gradients([weight], 1)[1] == skipped
        scaler.step(optimizer)
        scaler.update()
    assert (weight.tolist(), scaler.get_scale()) == (pytest.approx([-0.6, -0.8]), 512)


def test_intermediate_gradients():
    model = nn.Sequential(nn.Linear(1, 1), nn.Linear(1, 1))
    with training.retain_grads(model) as outputs:
        (3 * model(torch.ones(1))).backward()
    assert outputs["0"].grad.item() == pytest.approx(3 * model[1].weight.item())
    assert not model[0]._forward_hooks


def test_discriminator_weights():
    real = [[torch.zeros(1), torch.tensor([1.0, 0.0], requires_grad=True)], [torch.tensor([60000.0]).half()]]
    generated = [[torch.ones(1), torch.tensor([0.0, 2.0])], [torch.tensor([-60000.0]).half()]]
    usual, extreme = training.discriminator_weights(real, generated, alpha=0.5)
    assert (usual.tolist(), usual.requires_grad) == (pytest.approx([math.exp(0.5), math.exp(-1)]), False)
    assert extreme.isfinite().all()


def test_schedules():
    assert [training.noam_rate(2, step, 4) for step in (0, 1, 2, 4, 16)] == [0.5, 0.5, 1, 2, 1]
    optimizer = torch.optim.SGD([nn.Parameter(torch.zeros(1))], 2)
    scheduler, rates = training.NoamLR(optimizer, warmup_steps=4), []
    for _ in range(5):
        rates.append(optimizer.param_groups[0]["lr"])
        optimizer.step()
        scheduler.step()
    assert rates == [0.5, 0.5, 1, 1.5, 2]
    stages = [(0, 7, 64), (100, 5, 32), (400, 2, 16)]
    assert [training.gradual_schedule(step, stages, 4) for step in (24, 25, 1000)] == [(7, 64), (5, 32), (2, 16)]
