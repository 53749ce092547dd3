#pragma once

struct bpf_object;

/* Writes the kernel's BTF for the structures that @object uses. -1 sets errno. */
int kernel_types_write(const struct bpf_object *object, int fd);
