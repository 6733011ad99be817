"""MD-Gram's meta-step written plainly: one task at a time, on stock PyG layers and POT.

It shares only the random draws with the package. The tests compare gradients with it, and the
benchmarks time it.
"""

from itertools import pairwise

import ot
import torch
import torch.nn.functional as F
from torch.func import functional_call
from torch_geometric.nn import VGAE, GCNConv

from graphgym_mdgram.methods.episodes import EpisodeSampler
from graphgym_mdgram.nn.batch import GraphBatch

STOCK = VGAE(torch.nn.Identity())


def pot_barycenter(clouds, support, regularisation, iterations, sinkhorn_steps):
    clouds, start = [cloud.detach().double() for cloud in clouds], support.double()
    reg = regularisation * ot.dist(start, torch.cat(clouds)).mean().item()
    masses = [torch.full_like(cloud[:, 0], 1 / len(cloud)) for cloud in clouds]
    return ot.bregman.free_support_sinkhorn_barycenter(
        clouds,
        masses,
        start,
        reg,
        numItermax=iterations,
        numInnerItermax=sinkhorn_steps,
        method="sinkhorn_log",  # the other methods underflow on real features
        warn=False,
    ).to(support.dtype)


def critic_distance(weights, biases, own, centre):
    """Eq. 8; ``own`` and ``centre`` each hold node vectors and edge vectors."""

    def mean(x):
        for weight, bias in zip(weights, biases, strict=False):
            x = F.leaky_relu(x @ weight + bias, 0.2)
        return (x @ weights[-1]).mean()

    return sum(mean(ours) - mean(theirs) for ours, theirs in zip(own, centre, strict=True))


def trained_distance(weights, biases, own, centre, s):
    parameters = [p.clone().requires_grad_() for p in (*weights, *biases)]
    weights, biases = parameters[: len(weights)], parameters[len(weights) :]
    optimizer, fixed = torch.optim.Adam(parameters, s.critic_lr), [x.detach() for x in own]
    for _ in range(s.critic_steps):
        optimizer.zero_grad()
        (-critic_distance(weights, biases, fixed, centre)).backward()
        optimizer.step()
        for parameter in parameters:
            parameter.data.clamp_(-s.critic_clip, s.critic_clip)
    return critic_distance(weights, biases, own, centre)


def query_loss(network, x, source, sampler, s):
    edge_index = source.graph.edge_index
    convs = [GCNConv(a, b, cached=True) for a, b in pairwise([s.dim, *network.widths])]

    def gcn(conv, h, weight, bias):
        return functional_call(conv, {"lin.weight": weight.T, "bias": bias[0]}, (h, edge_index))

    code = gcn(convs[0], x, *network.signature.conv.parameters()).relu().mean(0)
    films = [head(code).tanh().chunk(2) for head in network.signature.heads]

    def loss(theta, examples):
        h = x
        for depth, (conv, (gamma, beta)) in enumerate(zip(convs, films, strict=True)):
            gate, weight, bias = theta[3 * depth : 3 * depth + 3]
            h, a = gcn(conv, h.relu() if depth else h, weight, bias), gate.sigmoid()
            h = h * (a * gamma + 1 - a) + a * beta
        mu, log_std = h.chunk(2, dim=1)
        z = mu + examples.noise[0] * log_std.exp()
        edges, non_edges = examples.pairs[:, 0].chunk(2, dim=1)
        return STOCK.recon_loss(z, edges, non_edges) + STOCK.kl_loss(mu, log_std) / len(x)

    *support, query = sampler.draw(s.inner_steps, with_query=True)
    theta = list(network.encoder.parameters())
    for examples in support:
        grads = torch.autograd.grad(loss(theta, examples), theta, create_graph=s.second_order)
        norm = torch.cat([grad.flatten() for grad in grads]).norm()
        rate = s.inner_lr * (s.inner_clip / norm).clamp(max=1)
        theta = [weight - rate * grad for weight, grad in zip(theta, grads, strict=True)]
    return loss(theta, query)


def backward(learner):
    """What ``JointLearner.backward`` does; returns the mean of Eq. 13."""
    method, s = learner.method, learner.method.settings
    embeddings = learner.inputs()
    clouds = method.clouds(embeddings, learner.graphs)
    solver = s.barycenter_reg, s.barycenter_steps, s.sinkhorn_steps
    method.centre_nodes.copy_(pot_barycenter(clouds.nodes, method.centre_nodes, *solver))
    method.centre_edges.copy_(pot_barycenter(clouds.edges, method.centre_edges, *solver))
    centre, critics, total = (
        (method.centre_nodes.repeat(1, 2), method.centre_edges),
        method.critics(clouds),
        0,
    )
    for task in (task for chunk in learner.chunks for task in chunk):
        source, own = learner.sources[task], (clouds.nodes[task].repeat(1, 2), clouds.edges[task])
        start = [w[task] for w in critics.weights], [b[task] for b in critics.biases]
        sampler = EpisodeSampler(
            GraphBatch([source.graph]), s.episode_edges, s.latent, [source.query]
        )
        total = total + query_loss(method.network, embeddings[task], source, sampler, s)
        total = total + s.distance_weight * trained_distance(*start, own, centre, s)
    total = total / len(learner.sources)
    total.backward()
    return total.detach()
