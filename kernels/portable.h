/* What lets one header be compiled as C for the host and as CUDA for the device. */
#ifndef ISING_PORTABLE_H
#define ISING_PORTABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "integers.h"

/* Inlining and unrolling are not hints here: they turn every array index into a constant, which
 * keeps the arrays in registers and the kernels free of a stack. */
#ifdef __CUDACC__
#define INLINE static __host__ __device__ __forceinline__
#define KERNEL_INLINE static __device__ __forceinline__
#else
#define INLINE static inline __attribute__((always_inline))
#define KERNEL_INLINE INLINE
#endif

#ifdef __CUDA_ARCH__
#define UNROLLED _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")
#elif defined(__CUDACC__)
#define UNROLLED
#define ROLLED
#else
#define UNROLLED _Pragma("GCC unroll 16")
#define ROLLED _Pragma("GCC unroll 1")
#endif
/* NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is being declared */
#define UNROLLED_FOR(index, count) UNROLLED for (int index = 0; (index) < (count); (index)++)
#define ROLLED_FOR(...) ROLLED for (__VA_ARGS__)

/* Live in `make CHECKED=1`. A memory checker cannot see an overrun into the next array. */
#ifdef ISING_CHECKED
#define CHECKED_BUILD true
#else
#define CHECKED_BUILD false
#endif

#if !defined(ISING_CHECKED)
#define CHECK_INDEX(index, count) ((void)(index), (void)(count))
#elif defined(__CUDA_ARCH__)
#define CHECK_INDEX(index, count) ((uint64_t)(index) < (uint64_t)(count) ? (void)0 : __trap())
#else
#include <assert.h>
#define CHECK_INDEX(index, count) assert((uint64_t)(index) < (uint64_t)(count) && "out of bounds")
#endif

#endif
