#pragma once

// NVRTC has clock_t and clock built in. On a GPU, clock counts cycles.
typedef long long time_t;

#ifndef CLOCKS_PER_SEC
#define CLOCKS_PER_SEC ((::clock_t)1000000)
#endif
