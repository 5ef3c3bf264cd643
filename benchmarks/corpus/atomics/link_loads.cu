// All-or-nothing traffic assignment: a thread walks from a destination back up its origin's tree of shortest paths,
// and adds the trips between the two to each link, in one of COPIES sets of flows.
extern "C" __global__ void link_loads(int* pred_link, int* from_node, int* centroid, float* demand, double* flow,
                                      int n_origins, int n_zones, int n_nodes, int n_links) {
    int tid = blockIdx.x * blockDim.x + threadIdx.x;
    if (tid >= n_origins * n_zones) return;
    int o = BY_ORIGIN ? tid / n_zones : tid % n_origins;
    int d = BY_ORIGIN ? tid % n_zones : tid / n_origins;
    double trips = demand[o * n_zones + d];
    if (trips <= 0.0) return;
    int link = pred_link[o * n_nodes + centroid[d]];
    while (link != -1) {
        atomicAdd(&flow[tid % COPIES * n_links + link], trips);
        link = pred_link[o * n_nodes + from_node[link]];
    }
}
