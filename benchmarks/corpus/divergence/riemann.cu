// Godunov fluxes from the exact Riemann solver of gas dynamics: Newton's method for the pressure between the waves,
// from a linear or an ADAPTIVE first guess, and then the state on the face.
#if INLINE
#define HELPER __device__ __forceinline__
#else
#define HELPER __device__ __noinline__
#endif

struct State {
    double rho, u, p;
};

HELPER void wave(double p, State s, double c, double g, double* f, double* slope) {
    if (p <= s.p) {
        *f = 2.0 * c / (g - 1.0) * (pow(p / s.p, (g - 1.0) / (2.0 * g)) - 1.0);
        *slope = pow(p / s.p, -(g + 1.0) / (2.0 * g)) / (s.rho * c);
    } else {
        double b = (g - 1.0) / (g + 1.0) * s.p, q = sqrt(2.0 / ((g + 1.0) * s.rho * (b + p)));
        *f = (p - s.p) * q;
        *slope = (1.0 - 0.5 * (p - s.p) / (b + p)) * q;
    }
}

// Left of the contact; the right is its mirror image.
HELPER State sample(State s, double c, double p, double u, double g) {
    double ratio = p / s.p, m = (g - 1.0) / (g + 1.0);
    if (ratio > 1.0) {
        if (s.u - c * sqrt((g + 1.0) / (2.0 * g) * ratio + (g - 1.0) / (2.0 * g)) >= 0.0) return s;
        return {s.rho * (ratio + m) / (ratio * m + 1.0), u, p};
    }
    if (s.u - c >= 0.0) return s;
    if (u - c * pow(ratio, (g - 1.0) / (2.0 * g)) < 0.0) return {s.rho * pow(ratio, 1.0 / g), u, p};
    double fan = 2.0 / (g + 1.0) * (c + 0.5 * (g - 1.0) * s.u);
    return {s.rho * pow(fan / c, 2.0 / (g - 1.0)), fan, s.p * pow(fan / c, 2.0 * g / (g - 1.0))};
}

extern "C" __global__ void riemann(const State* cells, double* flux, int n, double g) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    State l = cells[i], r = cells[i + 1];
    double cl = sqrt(g * l.p / l.rho), cr = sqrt(g * r.p / r.rho), du = r.u - l.u;
    double p = fmax(1e-6, 0.5 * (l.p + r.p) - 0.125 * du * (l.rho + r.rho) * (cl + cr));
    if (ADAPTIVE && p < fmin(l.p, r.p)) {
        double z = (g - 1.0) / (2.0 * g);
        p = pow((cl + cr - 0.5 * (g - 1.0) * du) / (cl / pow(l.p, z) + cr / pow(r.p, z)), 1.0 / z);
    } else if (ADAPTIVE && fmax(l.p, r.p) > 2.0 * fmin(l.p, r.p)) {
        double m = (g - 1.0) / (g + 1.0);
        double ql = sqrt(2.0 / ((g + 1.0) * l.rho * (m * l.p + p)));
        double qr = sqrt(2.0 / ((g + 1.0) * r.rho * (m * r.p + p)));
        p = fmax(1e-6, (ql * l.p + qr * r.p - du) / (ql + qr));
    }
    double fl, fr, dl, dr;
    for (int iteration = 0; iteration < 20; iteration++) {
        wave(p, l, cl, g, &fl, &dl);
        wave(p, r, cr, g, &fr, &dr);
        double old = p;
        p = fmax(1e-6, p - (fl + fr + du) / (dl + dr));
        if (2.0 * fabs(p - old) / (p + old) < 1e-8) break;
    }
    double u = 0.5 * (l.u + r.u + fr - fl);
    State s;
    if (u >= 0.0) {
        s = sample(l, cl, p, u, g);
    } else {
        s = sample({r.rho, -r.u, r.p}, cr, p, -u, g);
        s.u = -s.u;
    }
    flux[3 * i] = s.rho * s.u;
    flux[3 * i + 1] = s.rho * s.u * s.u + s.p;
    flux[3 * i + 2] = s.u * (0.5 * s.rho * s.u * s.u + g / (g - 1.0) * s.p);
}
