"""Reference implementations of the optimizers, as plain float64 loops over their published equations.

Each `simulate_*` oracle is a generator that takes the settings, a `StepInputs`, and the initial positions `x` with
their `fitness`. It yields the expected batch, and is sent the batch that the optimizer produced, with its fitness.
Single-letter names are the equations' symbols; `i` and `j` index members, and `k` indexes dimensions.
"""

import itertools
import math
from dataclasses import dataclass

import numpy as np

LOWER_BOUND = -2.0
UPPER_BOUND = 3.0
BOX_WIDTH = UPPER_BOUND - LOWER_BOUND


@dataclass
class StepInputs:
    """The progress and random numbers of the optimizer's current step, which the test updates before each step."""

    progress: float = 0.0
    rng: np.random.Generator | None = None
    """A copy of the optimizer's generator, taken before the step."""
    draws: np.ndarray | None = None
    """The contents of the optimizer's `RandomBuffer`, mapped to (0, 1)."""


def clamp_value(value, lower=LOWER_BOUND, upper=UPPER_BOUND):
    return min(max(value, lower), upper)


def clamp_positions(positions):
    return np.clip(positions, LOWER_BOUND, UPPER_BOUND)


def iter_indices(array):
    return np.ndindex(array.shape)


def select_fittest(x, fitness, count):
    order = sorted(range(len(fitness)), key=lambda i: fitness[i])[:count]
    return np.array([x[i] for i in order]), np.array([fitness[i] for i in order])


def select_greedily(incumbents, incumbent_fitness, candidates, candidate_fitness):
    for i in range(len(incumbents)):
        if candidate_fitness[i] <= incumbent_fitness[i]:
            incumbents[i] = candidates[i]
            incumbent_fitness[i] = candidate_fitness[i]


def advance_particles(x, v):
    """Return `x + v` clamped to the bounds, and reflect `v` in place wherever it was clamped."""
    next_x = clamp_positions(x + v)
    v[next_x != x + v] *= -0.5
    return next_x


def sample_index_excluding(uniform, count, excluded_indices):
    allowed_indices = [i for i in range(count) if i not in excluded_indices]
    return allowed_indices[int(uniform * len(allowed_indices))]


def simulate_pso(settings, step, x, fitness):
    v = np.zeros_like(x)
    p = x.copy()
    p_fitness = fitness.copy()
    max_velocity = settings.velocity_limit * BOX_WIDTH
    while True:
        g = p[p_fitness.argmin()]
        r1, r2 = step.draws
        for i, k in iter_indices(x):
            cognitive = settings.c1 * r1[i, k] * (p[i, k] - x[i, k])
            social = settings.c2 * r2[i, k] * (g[k] - x[i, k])
            v[i, k] = clamp_value(settings.inertia * v[i, k] + cognitive + social, -max_velocity, max_velocity)
        x, fitness = yield advance_particles(x, v)
        select_greedily(p, p_fitness, x, fitness)


def simulate_epso(settings, step, x, fitness):
    v = np.zeros_like(x)
    p = x.copy()
    p_fitness = fitness.copy()
    g = x[fitness.argmin()].copy()
    g_fitness = fitness.min()
    max_velocity = settings.velocity_limit * BOX_WIDTH
    coefficients = (settings.c1, settings.c2, settings.c3, settings.c4)

    def find_attractor(origin, origin_fitness, k, default):
        """Return coordinate `k` of the personal best with the lowest fitness-to-distance ratio from `origin`."""
        distinct_indices = [j for j in range(len(p)) if p[j, k] != origin[k]]
        if not distinct_indices:
            return default
        best_index = min(distinct_indices, key=lambda j: (p_fitness[j] - origin_fitness) / abs(p[j, k] - origin[k]))
        return p[best_index, k]

    while True:
        perturbed_g = clamp_positions((1 + settings.perturbation * step.rng.standard_normal()) * g)
        w = settings.inertia * (1 - step.progress) + settings.final_inertia * step.progress
        for i, k in iter_indices(x):
            local_attractor = find_attractor(x[i], fitness[i], k, default=x[i, k])
            global_attractor = find_attractor(g, g_fitness, k, default=x[i, k])
            targets = (p[i, k], perturbed_g[k], local_attractor, global_attractor)
            terms = zip(coefficients, step.draws[i, :, k], targets, strict=True)
            acceleration = sum(c * r * (target - x[i, k]) for c, r, target in terms)
            v[i, k] = clamp_value(w * v[i, k] + acceleration, -max_velocity, max_velocity)
        batch, batch_fitness = yield np.vstack((advance_particles(x, v), perturbed_g))
        if batch_fitness.min() < g_fitness:
            g = batch[batch_fitness.argmin()].copy()
            g_fitness = batch_fitness.min()
        x = batch[:-1]
        fitness = batch_fitness[:-1]
        select_greedily(p, p_fitness, x, fitness)


def simulate_gwo(settings, step, x, fitness):
    """Yield batches by equations 7 to 15 of Bhandare and Kaur."""
    all_positions = x.copy()
    all_fitness = fitness.copy()
    while True:
        a = settings.a * (1 - step.progress)
        leaders, _ = select_fittest(all_positions, all_fitness, 3)
        for i, k in iter_indices(x):
            estimates = []
            for rank, leader in enumerate(leaders):
                coefficient_a = 2 * a * step.draws[i, rank, k] - a
                coefficient_c = 2 * step.draws[i, 3 + rank, k]
                distance = abs(coefficient_c * leader[k] - x[i, k])
                estimates.append(leader[k] - coefficient_a * distance)
            x[i, k] = clamp_value(sum(estimates) / 3)
        x, fitness = yield x
        all_positions = np.vstack((all_positions, x))
        all_fitness = np.append(all_fitness, fitness)


def simulate_firefly(settings, step, x, fitness):
    """Yield batches by equations 16 and 17 of Bhandare and Kaur, with relative distances and random attraction."""
    population, dimensions = x.shape
    pairs = [(i, j) for i in range(population) for j in range(i)]
    for generation in itertools.count():
        x, fitness = select_fittest(x, fitness, population)
        alpha = settings.alpha * settings.alpha_decay**generation
        candidates = []
        for (i, j), u, epsilon in zip(pairs, step.draws[0], 2 * step.draws[1] - 1, strict=True):
            r = math.dist(x[i], x[j]) / (BOX_WIDTH * math.sqrt(dimensions))
            beta = settings.beta0 * math.exp(-settings.gamma * r**2)
            candidates.append(x[i] + beta * u * (x[j] - x[i]) + alpha * 0.05 * BOX_WIDTH * epsilon)
        batch, batch_fitness = yield clamp_positions(candidates)
        best_indices = []
        for i in range(1, population):
            candidate_indices = [pairs.index((i, j)) for j in range(i)]
            best_indices.append(min(candidate_indices, key=lambda index: batch_fitness[index]))
        x = np.vstack((batch[best_indices], x))
        fitness = np.append(batch_fitness[best_indices], fitness)


def simulate_ga(settings, step, x, fitness):
    population = len(x)
    while True:
        x, fitness = select_fittest(x, fitness, population)
        entrants = (step.rng.random((settings.tournament, 2, population)) * population).astype(int)
        has_crossover = step.rng.random(population) < settings.crossover_rate
        children = np.empty_like(x)
        for i, k in iter_indices(x):
            first_parent = x[min(entrants[:, 0, i], key=lambda j: fitness[j])]
            second_parent = x[min(entrants[:, 1, i], key=lambda j: fitness[j])]
            children[i, k] = first_parent[k]
            if has_crossover[i]:
                weight = -settings.blend + step.draws[i, k] * (1 + 2 * settings.blend)
                children[i, k] += weight * (second_parent[k] - first_parent[k])
        mutation_count = step.rng.binomial(x.size, settings.mutation_rate)
        for gene in step.rng.choice(x.size, mutation_count, replace=False, shuffle=False):
            children.flat[gene] += settings.mutation_scale * BOX_WIDTH * step.rng.standard_normal(dtype=np.float32)
        batch, batch_fitness = yield clamp_positions(children)
        x = np.vstack((batch, x[: settings.elites]))
        fitness = np.append(batch_fitness, fitness[: settings.elites])


def simulate_de(settings, step, x, fitness):
    population, dimensions = x.shape
    while True:
        uniforms = step.rng.random((population, 4))
        trials = x.copy()
        for i, k in iter_indices(x):
            forced_dimension = int(uniforms[i, 0] * dimensions)
            r1 = sample_index_excluding(uniforms[i, 1], population, [i])
            r2 = sample_index_excluding(uniforms[i, 2], population, [i, r1])
            r3 = sample_index_excluding(uniforms[i, 3], population, [i, r1, r2])
            if step.draws[i, k] < settings.crossover_rate or k == forced_dimension:
                trials[i, k] = clamp_value(x[r1, k] + settings.differential_weight * (x[r2, k] - x[r3, k]))
        batch, batch_fitness = yield trials
        select_greedily(x, fitness, batch, batch_fitness)


def simulate_lshade(settings, step, x, fitness):
    memory = [(0.5, 0.5)] * settings.memory
    memory_index = 0
    archive = []
    while True:
        scheduled_size = round(settings.population * (1 - step.progress) + settings.final_population * step.progress)
        x, fitness = select_fittest(x, fitness, scheduled_size)
        population, dimensions = x.shape
        archive_capacity = round(settings.archive_rate * population)
        if len(archive) > archive_capacity:
            archive = [archive[i] for i in step.rng.permutation(len(archive))[:archive_capacity]]
        pool = [*x, *archive]
        pbest_count = max(2, round(settings.best_share * population))

        trials = x.copy()
        sampled_parameters = []
        for i, uniforms in enumerate(step.rng.random((6, population)).T):
            mean_weight, mean_rate = memory[int(uniforms[4] * settings.memory)]
            positive_probability = 0.5 + math.atan(mean_weight / 0.1) / math.pi  # of the Cauchy variable
            weight = min(1, mean_weight + 0.1 * math.tan(math.pi * (0.5 - uniforms[5] * positive_probability)))
            rate = clamp_value(step.rng.normal(mean_rate, 0.1), 0, 1)
            sampled_parameters.append((weight, rate))

            forced_dimension = int(uniforms[0] * dimensions)
            r1 = sample_index_excluding(uniforms[1], population, [i])
            r2 = sample_index_excluding(uniforms[2], len(pool), [i, r1])
            pbest = int(uniforms[3] * pbest_count)
            mutant = x[i] + weight * (x[pbest] - x[i]) + weight * (x[r1] - pool[r2])
            for k, v in enumerate(mutant):
                if step.draws[i, k] < rate or k == forced_dimension:
                    trials[i, k] = v if LOWER_BOUND <= v <= UPPER_BOUND else (clamp_value(v) + x[i, k]) / 2

        batch, batch_fitness = yield trials
        improved_indices = [i for i in range(population) if batch_fitness[i] < fitness[i]]
        if improved_indices:
            improvements = (fitness - batch_fitness)[improved_indices]
            successful_parameters = np.array(sampled_parameters)[improved_indices]
            memory[memory_index] = improvements @ successful_parameters**2 / (improvements @ successful_parameters)
            memory_index = (memory_index + 1) % settings.memory
            archive += [x[i].copy() for i in improved_indices]
        select_greedily(x, fitness, batch, batch_fitness)


def simulate_cmaes(settings, step, x, fitness):
    population, n = x.shape
    is_diagonal = n > settings.diagonal_above
    parent_count = population // 2
    raw_weights = np.array([math.log(parent_count + 0.5) - math.log(i + 1) for i in range(parent_count)])
    w = raw_weights / sum(raw_weights)
    mu_eff = sum(raw_weights) ** 2 / sum(raw_weights**2)
    c_sigma = (mu_eff + 2) / (n + mu_eff + 5)
    c_c = (4 + mu_eff / n) / (n + 4 + 2 * mu_eff / n)
    learning_rate_scale = (n + 2) / 3 if is_diagonal else 1
    c_1 = learning_rate_scale * 2 / ((n + 1.3) ** 2 + mu_eff)
    c_mu = learning_rate_scale * 2 * (mu_eff - 2 + 1 / mu_eff) / ((n + 2) ** 2 + mu_eff)
    damping = 1 + 2 * max(0, math.sqrt((mu_eff - 1) / (n + 1)) - 1) + c_sigma
    expected_norm = math.sqrt(n) * (1 - 1 / (4 * n) + 1 / (21 * n * n))

    mean = x[fitness.argmin()]
    sigma = settings.sigma * BOX_WIDTH
    covariance = np.eye(n)
    p_sigma = np.zeros(n)
    p_c = np.zeros(n)
    for generation in itertools.count(1):
        cholesky_factor = np.linalg.cholesky(covariance)
        samples = [mean + sigma * cholesky_factor @ z for z in step.rng.standard_normal((population, n))]
        x, fitness = yield clamp_positions(samples)
        parents, _ = select_fittest(x, fitness, parent_count)
        y = (parents - mean) / sigma
        y_w = w @ y
        mean = mean + sigma * y_w

        whitened_y_w = np.linalg.inv(cholesky_factor) @ y_w
        p_sigma = (1 - c_sigma) * p_sigma + math.sqrt(c_sigma * (2 - c_sigma) * mu_eff) * whitened_y_w
        p_sigma_norm = math.hypot(*p_sigma)
        corrected_norm = p_sigma_norm / math.sqrt(1 - (1 - c_sigma) ** (2 * generation))
        h_sigma = 1 if corrected_norm < (1.4 + 2 / (n + 1)) * expected_norm else 0
        p_c = (1 - c_c) * p_c + h_sigma * math.sqrt(c_c * (2 - c_c) * mu_eff) * y_w

        rank_one = np.outer(p_c, p_c) + (1 - h_sigma) * c_c * (2 - c_c) * covariance
        rank_mu = sum(w_i * np.outer(y_i, y_i) for w_i, y_i in zip(w, y, strict=True))
        covariance = (1 - c_1 - c_mu) * covariance + c_1 * rank_one + c_mu * rank_mu
        if is_diagonal:
            covariance = np.diag(np.diag(covariance))
        sigma *= math.exp(c_sigma / damping * (p_sigma_norm / expected_norm - 1))


def simulate_cso(settings, step, x, fitness):
    v = np.zeros_like(x)
    pair_count = len(x) // 2
    while True:
        order = step.rng.permutation(len(x))
        mean = x.mean(axis=0)
        losers = []
        for i, j, (r1, r2, r3) in zip(order[:pair_count], order[-pair_count:], step.draws, strict=True):
            winner, loser = (i, j) if fitness[i] <= fitness[j] else (j, i)
            v[loser] = r1 * v[loser] + r2 * (x[winner] - x[loser]) + settings.phi * r3 * (mean - x[loser])
            losers.append(loser)
        x[losers], fitness[losers] = yield clamp_positions(x[losers] + v[losers])


def simulate_abc(settings, step, x, fitness):
    population, dimensions = x.shape
    failure_counts = [0] * population
    while True:
        scout = int(np.argmax(failure_counts)) if max(failure_counts) >= settings.limit else None
        weights = np.array([1 / (1 + value) if value >= 0 else 1 - value for value in fitness])
        if scout is not None:
            weights[scout] = 0
        onlooker_sources = step.rng.choice(population, population, p=weights / sum(weights))
        source_indices = [*range(population), *onlooker_sources]

        candidates = x[source_indices]
        for candidate, i, uniforms in zip(
            candidates, source_indices, step.rng.random((2 * population, 3)), strict=True
        ):
            k = int(uniforms[0] * dimensions)
            other_indices = [*range(i + 1, population), *range(i)]
            j = other_indices[int(uniforms[1] * (population - 1))]
            phi = 2 * uniforms[2] - 1
            candidate[k] = clamp_value(x[i, k] + phi * (x[i, k] - x[j, k]))
        if scout is not None:
            candidates[scout] = LOWER_BOUND + BOX_WIDTH * step.rng.random(dimensions, np.float32)
            fitness[scout] = math.inf

        batch, batch_fitness = yield candidates
        for i, candidate, candidate_fitness in zip(source_indices, batch, batch_fitness, strict=True):
            failure_counts[i] = 0 if candidate_fitness < fitness[i] else failure_counts[i] + 1
            if candidate_fitness <= fitness[i]:
                x[i] = candidate
                fitness[i] = candidate_fitness


def simulate_woa(settings, step, x, fitness):
    best = None
    best_fitness = math.inf
    while True:
        if fitness.min() < best_fitness:
            best = x[fitness.argmin()]
            best_fitness = fitness.min()
        a = 2 - 2 * step.progress
        uniforms = step.rng.random((len(x), 3))
        next_x = np.empty_like(x)
        for i, k in iter_indices(x):
            p = uniforms[i, 0]
            random_whale = x[int(uniforms[i, 1] * len(x))]
            turns = 2 * uniforms[i, 2] - 1
            coefficient_a = 2 * a * step.draws[i, 0, k] - a
            coefficient_c = 2 * step.draws[i, 1, k]
            if p >= 0.5:
                spiral_factor = math.exp(settings.spiral * turns) * math.cos(math.tau * turns)
                next_x[i, k] = abs(best[k] - x[i, k]) * spiral_factor + best[k]
            elif abs(coefficient_a) < 1:
                next_x[i, k] = best[k] - coefficient_a * abs(coefficient_c * best[k] - x[i, k])
            else:
                next_x[i, k] = random_whale[k] - coefficient_a * abs(coefficient_c * random_whale[k] - x[i, k])
        x, fitness = yield clamp_positions(next_x)


def simulate_random(settings, step, x, fitness):
    while True:
        yield LOWER_BOUND + BOX_WIDTH * step.rng.random(x.shape, np.float32)
