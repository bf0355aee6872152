/* Threads that compress and write while the simulation goes on. They sleep when idle: a second
 * OpenMP team would spin on the cores of the CPU back end.
 *
 * A task is one function applied to items 0 .. n_items-1, by several threads at once. Tasks start
 * in the order in which they were given. Only one thread gives them. */
#ifndef ISING_STORE_WORKERS_H
#define ISING_STORE_WORKERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct task {
    void (*run)(const void *context, size_t item);
    const void *context; /* copied, so it may be on the caller's stack */
    size_t context_size;
    size_t n_items;
    bool is_alone; /* it waits for all earlier tasks, and all later ones wait for it */
};

struct workers;

/* As many as suit the host's cores, but few enough that each can hold so many bytes. */
int workers_suited(size_t bytes);

struct workers *workers_create(int count);
/* Waits for every task. */
void workers_free(struct workers *workers);

/* Returns a ticket, which is done once this task and all before it are. Ticket 0 is always done. */
uint64_t workers_give(struct workers *workers, struct task task);
bool workers_are_done(struct workers *workers, uint64_t ticket);
void workers_wait(struct workers *workers, uint64_t ticket);
#define ALL_TASKS UINT64_MAX

#endif
