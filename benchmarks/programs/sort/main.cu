// Sorts keys with Thrust, drops the repeats, and sums what is left.
#include <thrust/device_vector.h>
#include <thrust/reduce.h>
#include <thrust/sort.h>
#include <thrust/unique.h>

#include <cstdio>
#include <random>
#include <vector>

int main() {
    std::mt19937 random(2);
    std::vector<unsigned> values(1 << 22);
    for (auto& value : values) value = random() % 3000000 * 1021;
    thrust::device_vector<unsigned> keys(values.begin(), values.end());
    thrust::sort(keys.begin(), keys.end());
    auto end = thrust::unique(keys.begin(), keys.end());
    unsigned long long sum = thrust::reduce(keys.begin(), end, 0ull);
    printf("%ld distinct, the 1000th is %u, sum %llu\n", end - keys.begin(), unsigned(keys[999]), sum);
}
