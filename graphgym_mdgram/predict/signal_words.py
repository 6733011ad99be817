"""What each signal is, in words that a user knows. Signals with the same words count as one."""

_WORDS = {
    "paths.": "common neighbours",
    "paths.three_edges": "paths of three links",
    "paths.four_edges": "longer paths",
    "degrees.": "how well linked their neighbours are",
    "degrees.degree": "how many links they have",
    "degrees.isolated": "how many links they have",
    "degrees.attention": "how many links they have",
    "degrees.same_component": "the part of the graph that they are in",
    "degrees.component_size": "the part of the graph that they are in",
    "spectrum.": "their communities",
    "low_rank.": "their communities",
    "features.": "their features",
    "features.smoothed": "their neighbours' features",
    "features.diffused": "their neighbours' features",
    "features.neighbours": "their neighbours' features",
    "manifold.": "nodes with similar features",
    "lookalikes.": "nodes with similar features",
    "lookalikes.cosine": "their features",
    "kernels.": "longer paths",
    "kernels.two_steps": "common neighbours",
    "kernels.close_two_steps": "common neighbours",
    "kernels.three_steps": "paths of three links",
    "kernels.source_votes": "nodes with similar links",
    "kernels.target_votes": "nodes with similar links",
    "ridge.": "links that tend to come together",
    "direction.": "the direction of the links between them",
    "direction.three_steps": "paths of three links",
    "direction.reverse_arc": "a link the other way",
    "direction.reply": "a link the other way",
    "direction.answers": "how often their links are returned",
    "direction.is_answered": "how often their links are returned",
    "direction.out_degree": "how many links they have",
    "direction.in_degree": "how many links they have",
    "weights.": "the weights of nearby links",
    "recency.": "recent activity",
    "non_links.": "known non-links",
}
"""By the start of a signal's name. The longest start counts, so a group's is its fallback."""


def words_for(signal: str) -> str:
    starts = [start for start in _WORDS if signal.startswith(start)]
    if not starts:
        return signal.partition(".")[0].replace("_", " ")
    return _WORDS[max(starts, key=len)]
