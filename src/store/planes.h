/* Deflates the byte planes of a series (RFC 1950 and 1951).
 *
 * A plane of measurements is noise, long runs, or a copy of another plane or chain. So this looks
 * only for long repeats, and gives each plane a Huffman code of its own. A library seeks a repeat
 * at every byte: libdeflate's lowest level takes five times as long, for larger files, and falls
 * far behind what a GPU measures on small lattices. */
#ifndef ISING_STORE_PLANES_H
#define ISING_STORE_PLANES_H

#include <stddef.h>
#include <stdint.h>

enum { N_PLANES = 8 };

/* The room that the stream needs, for planes of `count` bytes each. */
size_t planes_bound(size_t count);
/* Returns the size of the stream. */
size_t planes_deflate(const uint8_t *planes, size_t count, uint8_t *stream);

#endif
