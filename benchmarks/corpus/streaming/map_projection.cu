// Projects a lidar survey from longitude and latitude to UTM, by Krueger's series for the transverse Mercator. Its six
// terms are summed one by one or by CLENSHAW's recurrence.
struct Point {
    double x, y;
    float height;
    unsigned short intensity;
    unsigned char echo, label;
};

struct Zone {
    double meridian, eccentricity, radius, false_easting;
};

__constant__ double ALPHA[6] = {8.377318206e-4, 7.608527774e-7, 1.197645503e-9, 2.429170607e-12, 5.7118e-15, 1.49e-17};

extern "C" __global__ void map_projection(const Point* in, Point* out, size_t n, Zone zone) {
    const double RADIANS = 0.017453292519943295;
    for (size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x; i < n; i += (size_t)gridDim.x * blockDim.x) {
        Point p = in[i];
        double lambda = (p.x - zone.meridian) * RADIANS, sine = sin(p.y * RADIANS);
        double t = sinh(atanh(sine) - zone.eccentricity * atanh(zone.eccentricity * sine));
        double xi = atan2(t, cos(lambda)), eta = atanh(sin(lambda) / sqrt(1 + t * t)), north = xi, east = eta;
#if CLENSHAW
        double s, c, grow = exp(2 * eta), sh = 0.5 * (grow - 1 / grow), ch = grow - sh;
        sincos(2 * xi, &s, &c);
        double2 a = {2 * c * ch, -2 * s * sh}, y = {0, 0}, z = {0, 0};
        for (int j = 5; j >= 0; j--) {
            double2 next = {a.x * y.x - a.y * y.y - z.x + ALPHA[j], a.x * y.y + a.y * y.x - z.y};
            z = y, y = next;
        }
        north += s * ch * y.x - c * sh * y.y;
        east += s * ch * y.y + c * sh * y.x;
#else
        for (int j = 1; j <= 6; j++) {
            north += ALPHA[j - 1] * sin(2 * j * xi) * cosh(2 * j * eta);
            east += ALPHA[j - 1] * cos(2 * j * xi) * sinh(2 * j * eta);
        }
#endif
        p.x = zone.false_easting + zone.radius * east;
        p.y = zone.radius * north;
        out[i] = p;
    }
}
