/* A chain's lattices for ParaView: an XDMF file that lists them in time, beside an HDF5 file with a
 * dataset per frame. ParaView 5.11 reads neither a slice of our five-dimensional `spins` nor VTKHDF
 * with time steps, but it reads this, as current VTK does. */
#ifndef ISING_OUTPUT_EXPORT_H
#define ISING_OUTPUT_EXPORT_H

#include "output/reader.h"

/* The snapshots, and then the final lattice unless it is the last of them. */
uint64_t export_frame_count(const struct run_info *info);
/* Returns the path of the XDMF file, for free(). */
char *export_chain(struct reader *reader, size_t chain, const char *folder);

#endif
