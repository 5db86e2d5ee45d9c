"""TMLC as the paper states it, with a column for each instance and the paper's letters."""

import numpy as np


def ratio(a, b):
    return np.divide(a, b, out=np.zeros_like(a), where=b > 0)


def cosines(Y, M):
    """Over the instances judged on both labels. Where a label is unknown, M and Y are 0."""
    norms = np.linalg.norm(Y[:, None] * M[None], axis=2)
    return ratio(Y @ Y.T, norms * norms.T)


def objective(X, Y, M, F, L, U, lam, sigma):
    """Eq. 1 + (σ/2)·Eq. 2 + σ·Eq. 5."""
    fit = ((X - F @ U) ** 2).sum() + (M * (Y - L @ U) ** 2).sum() + 2 * lam * (F.sum() + L.sum())
    between_labels = (cosines(Y, M) * ((L[:, None] - L[None]) ** 2).sum(axis=2)).sum()
    label_to_topic = (L * (M[:, None] * (Y[:, None] - U[None]) ** 2).sum(axis=2)).sum()
    return fit + sigma / 2 * between_labels + sigma * label_to_topic


def factorisation_step(X, Y, M, F, L, U, lam, sigma):
    """Eqs. 15, 14 and 13."""
    C = cosines(Y, M)
    U = U * ratio(
        F.T @ X + (1 + sigma) * L.T @ Y, F.T @ F @ U + L.T @ (M * (L @ U)) + sigma * (L.T @ M) * U
    )
    G = (np.diag(Y @ Y.T)[:, None] + M @ U.T**2) / 2
    L = L * ratio(
        (1 + sigma) * Y @ U.T + sigma * C @ L,
        (M * (L @ U)) @ U.T + sigma * (G + C.sum(1)[:, None] * L) + lam,
    )
    return F * ratio(X @ U.T, F @ U @ U.T + lam), L, U


def project(M):
    """Onto the constraints of Eq. 4, by Dykstra's alternation between Eqs. 18 and 19."""
    r = len(M)
    correction = np.zeros_like(M)
    for _ in range(100_000):
        np.fill_diagonal(M, 0)
        shifts = np.linalg.lstsq((r - 2) * np.eye(r) + 1, M.sum(1) - 1)[0]
        affine = (M - shifts[:, None] - shifts[None, :]) * (1 - np.eye(r))
        clipped = np.maximum(affine + correction, 0)
        correction = affine + correction - clipped
        if max(np.abs(clipped - M).max(), np.abs(clipped - affine).max()) < 1e-12:
            break
        M = clipped
    return clipped


def correlation(Y, M, L, U, steps):
    """Eq. 4, by the steps of Eq. 20."""
    r, C = L.shape[1], cosines(Y, M)
    Xi = (1 - np.eye(r)) / (r - 1)
    eta = 2 * np.linalg.norm(L.T @ L, 2) * np.linalg.norm(U @ U.T + L.T @ L, 2)
    for _ in range(steps if eta > 0 else 0):
        gradient = 2 * L.T @ (M * (L @ Xi @ U - Y)) @ U.T + 2 * L.T @ (L @ Xi @ L.T - C) @ L
        moved = Xi - gradient / eta
        Xi = project((moved + moved.T) / 2)
    return Xi


def infer(X, F, steps):
    """Eq. 17."""
    U = np.ones((F.shape[1], X.shape[1]))
    for _ in range(steps):
        U = U * ratio(F.T @ X, F.T @ F @ U)
    return U


def pearson(a, b):
    """Eq. 8."""
    if np.ptp(a) <= 1e-10 * np.abs(a).max() or np.ptp(b) <= 1e-10 * np.abs(b).max():
        return 0.0
    return np.corrcoef(a, b)[0, 1]


def sample_weights(Pt, Ps, alpha, beta, steps):
    """Eqs. 23-25."""
    Phi = np.array([[pearson(a, b) for b in Ps.T] for a in Pt.T])
    Lf = np.linalg.norm(Pt @ Pt.T)
    Theta = previous = np.zeros(Phi.shape)
    b = last_b = 1.0
    for _ in range(steps if Lf > 0 else 0):
        ahead = Theta + (last_b - 1) / b * (Theta - previous)
        moved = ahead - (Pt.T @ Pt @ ahead - Pt.T @ Ps - alpha * Phi) / Lf
        shrunk = np.sign(moved) * np.maximum(np.abs(moved) - beta * (1 - np.abs(Phi)) / Lf, 0)
        Theta, previous = shrunk, Theta
        b, last_b = (1 + np.sqrt(1 + 4 * b * b)) / 2, b
    return Theta


def scores(X, Y, M, new, F, L, params, correlation_steps):
    """Algorithm 1, from the initial F and L."""
    U = np.ones((F.shape[1], X.shape[1]))
    for _ in range(params.fit_steps):
        F, L, U = factorisation_step(X, Y, M, F, L, U, params.topic_sparsity, params.label_coupling)
    F = F * (np.linalg.norm(F, axis=0) >= 0.01 * np.linalg.norm(F, axis=0).max())
    Xi = correlation(Y, M, L, U, correlation_steps)
    guesses = (1 - M) * np.minimum(L @ U, 1) * (L @ U >= 0.01)
    Psi = params.self_weight * np.eye(len(Xi)) + (1 - params.self_weight) * Xi
    if params.reinfer_topics:
        U = infer(X, F, params.topic_steps)
    Us = infer(new, F, params.topic_steps)
    Theta = sample_weights(
        Psi @ U, Psi @ Us, params.sign_consistency, params.sample_sparsity, params.sample_steps
    )
    return L @ Psi @ Us + (Y + guesses) @ Theta
