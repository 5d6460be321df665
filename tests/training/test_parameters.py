import copy

import pytest
import torch
from torch import nn

from dataprep import training


def model():
    net = nn.ModuleDict(
        {
            "embed": nn.Embedding(5, 3),
            "rnn": nn.GRU(3, 1),
            "stop": nn.Linear(3, 2),
            "stopnet": nn.Linear(3, 2),
            "head": nn.Linear(3, 5),
        }
    )
    net.head.weight = net.embed.weight
    return net


def test_counts_and_tables():
    net = model()
    training.freeze(net.stop)
    assert (training.count_parameters(net), training.count_parameters(net, trainable_only=True)) == (
        15 + 18 + 8 + 8 + 5,
        46,
    )
    assert training.parameter_table(net).values.tolist()[2:] == [
        ["stop", 8, 0, 8],
        ["stopnet", 8, 8, 0],
        ["head", 5, 5, 0],
    ]
    assert training.parameter_table(net, depth=None).values.tolist()[0] == ["embed.weight", (5, 3), 15, True]
    assert (training.count_parameters(nn.ReLU()), "total" in str(training.parameter_table(nn.ReLU()))) == (0, True)


def test_a_frozen_layer_stops_moving():
    layer = nn.Linear(2, 1)
    optimizer, before = torch.optim.SGD(layer.parameters(), 1), layer.weight.tolist()
    layer(torch.ones(2)).backward()
    training.freeze(layer)
    optimizer.step()
    training.unfreeze(layer)
    assert (layer.weight.tolist(), layer.weight.requires_grad, layer.weight.grad) == (before, True, None)


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_weight_norm_of_both_kinds_is_folded():
    new = nn.utils.parametrizations.weight_norm
    net, signal = nn.Sequential(nn.utils.weight_norm(nn.Linear(2, 2)), new(nn.Linear(2, 2))), torch.ones(2)
    expected = net(signal)
    with torch.no_grad():
        assert training.remove_weight_norm(net) == 2
    assert sorted(dict(net.named_parameters())) == ["0.bias", "0.weight", "1.bias", "1.weight"]
    torch.testing.assert_close(net(signal), expected)
    root = new(nn.Linear(2, 2))
    twin = copy.deepcopy(root)
    assert (training.remove_weight_norm(twin), training.remove_weight_norm(twin), type(twin)) == (1, 0, nn.Linear)
    torch.testing.assert_close(twin(signal), root(signal))
    with pytest.raises(ValueError, match="other parametrizations"):
        training.remove_weight_norm(nn.utils.parametrizations.spectral_norm(root))


def test_decay_groups():
    net = model()
    training.freeze(net.rnn)
    names = {tensor: name for name, tensor in net.named_parameters()}
    groups = training.weight_decay_groups(net, 0.1, skip="stop")
    assert [(group["weight_decay"], [names[tensor] for tensor in group["params"]]) for group in groups] == [
        (0.1, ["stopnet.weight"]),
        (0.0, ["embed.weight", "stop.weight", "stop.bias", "stopnet.bias", "head.bias"]),
    ]
    assert training.weight_decay_groups(nn.LSTM(2, 2), 0.1)[0]["params"] == []
    with pytest.raises(ValueError, match="'sto'"):
        training.weight_decay_groups(net, 0.1, skip=["sto"])
