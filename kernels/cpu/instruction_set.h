/* For the files that are compiled once for each instruction set. */
#ifndef ISING_CPU_INSTRUCTION_SET_H
#define ISING_CPU_INSTRUCTION_SET_H

#if defined(__AVX512F__)
#define IN_THIS_SET(name) name##_avx512
#define THIS_SET "avx512"
#elif defined(__AVX2__)
#define IN_THIS_SET(name) name##_avx2
#define THIS_SET "avx2"
#else
#define IN_THIS_SET(name) name##_portable
#define THIS_SET "portable"
#endif

#endif
