/* cmocka, with the headers that it needs first. Its fail() gives way to ours: use fail_msg(). */
#ifndef ISING_TESTS_UNIT_H
#define ISING_TESTS_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#undef fail
#undef fail_msg
#define fail_msg(...) (print_error(__VA_ARGS__), print_error("\n"), _fail(__FILE__, __LINE__))

#endif
