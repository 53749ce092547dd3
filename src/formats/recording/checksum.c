#include "format.h"

#define POLYNOMIAL 0xedb88320u

void checksum_table_init(struct checksum_table *table)
{
	for (uint32_t byte = 0; byte < 256; byte++) {
		uint32_t remainder = byte;

		for (int bit = 0; bit < 8; bit++)
			remainder = remainder >> 1 ^ (remainder & 1 ? POLYNOMIAL : 0);
		table->slices[0][byte] = remainder;
	}
	/* Slice N holds the remainder of a byte that N zero bytes follow. */
	for (size_t slice = 1; slice < ARRAY_SIZE(table->slices); slice++) {
		for (size_t byte = 0; byte < 256; byte++) {
			uint32_t before = table->slices[slice - 1][byte];

			table->slices[slice][byte] = before >> 8 ^ table->slices[0][before & 0xff];
		}
	}
}

uint32_t checksum(const struct checksum_table *table, uint32_t before, const void *data,
		  size_t length)
{
	const unsigned char *at = data;
	uint32_t sum = ~before;

	for (; length >= 8; length -= 8, at += 8) {
		uint32_t low = load_u32(at) ^ sum, high = load_u32(at + 4);

		sum = 0;
		for (int i = 0; i < 4; i++)
			sum ^= table->slices[7 - i][low >> 8 * i & 0xff] ^
			       table->slices[3 - i][high >> 8 * i & 0xff];
	}
	while (length--)
		sum = sum >> 8 ^ table->slices[0][(sum ^ *at++) & 0xff];
	return ~sum;
}
