// The fewest servers with which a call centre's chance of a wait, by Erlang's formula, falls below a limit.
extern "C" __global__ void queue_staffing(const float* __restrict__ loads, int* servers, float limit) {
    int t = blockIdx.x * blockDim.x + threadIdx.x, count = 0;
    T load = loads[t], blocking = 1, waiting = 1;
    while (waiting > limit) {
        count++;
        blocking = load * blocking / (count + load * blocking);
        if (count > load) waiting = count * blocking / (count - load * (1 - blocking));
    }
    servers[t] = count;
}
