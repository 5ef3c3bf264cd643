// American puts under Heston's stochastic volatility: an explicit step on an uneven grid of prices and variances, with
// the mixed derivative, for a book of contracts. A thread takes ROWS variances.
struct Contract {
    double strike, rate, kappa, theta, sigma, rho;
};

struct Weights {
    double first[3], second[3];
};

__device__ Weights differences(const double* x, int i, int n) {
    double a = i > 0 ? x[i] - x[i - 1] : x[1] - x[0], b = i < n - 1 ? x[i + 1] - x[i] : a;
    double l = 1 / (a * (a + b)), m = 1 / (a * b), r = 1 / (b * (a + b));
    return {{-b * l, (b - a) * m, a * r}, {2 * l, -2 * m, 2 * r}};
}

extern "C" __global__ void heston(const Contract* book, const double* prices, const double* variances,
                                  const double* __restrict__ value, double* __restrict__ next, int ns, int nv,
                                  double dt) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, j0 = (blockIdx.y * blockDim.y + threadIdx.y) * ROWS;
    const Contract c = book[blockIdx.z];
    value += (size_t)blockIdx.z * ns * nv, next += (size_t)blockIdx.z * ns * nv;
    double s = prices[i], payoff = fmax(c.strike - s, 0.0);
    Weights ws = differences(prices, i, ns);
    for (int j = j0; j < j0 + ROWS; j++) {
        if (i == 0 || i == ns - 1) {
            next[j * ns + i] = payoff;
            continue;
        }
        Weights wv = differences(variances, j, nv);
        double u[3][3], v = variances[j], us = 0, uss = 0, uv = 0, uvv = 0, usv = 0;
        for (int b = 0; b < 3; b++)
            for (int a = 0; a < 3; a++) u[b][a] = value[min(max(j + b - 1, 0), nv - 1) * ns + i + a - 1];
        for (int k = 0; k < 3; k++) {
            us += ws.first[k] * u[1][k], uss += ws.second[k] * u[1][k];
            uv += wv.first[k] * u[k][1], uvv += wv.second[k] * u[k][1];
            for (int a = 0; a < 3; a++) usv += wv.first[k] * ws.first[a] * u[k][a];
        }
        double change = 0.5 * v * s * s * uss + c.rho * c.sigma * v * s * usv + 0.5 * c.sigma * c.sigma * v * uvv +
                        c.rate * (s * us - u[1][1]) + c.kappa * (c.theta - v) * uv;
        next[j * ns + i] = fmax(u[1][1] + dt * change, payoff);
    }
}
