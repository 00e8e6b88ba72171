#include "table.h"

#include <stdarg.h>
#include <sys/mman.h>

// Clear of where Linux and AddressSanitizer put things. Some ARM boards have addresses of only 39 bits.
#ifdef __x86_64__
#define TABLE_ADDRESS ((void *)0x3f0000000000)
#else
#define TABLE_ADDRESS ((void *)0x3000000000)
#endif
// Only the pages that are used take memory.
#define TABLE_BYTES (16LL << 30)
#define BLOCK_HEADER 16

shared_table *table;

bool map_table(int file) {
  if (ftruncate(file, TABLE_BYTES)) return false;
  int flags = MAP_SHARED | MAP_NORESERVE | MAP_FIXED_NOREPLACE;
  if (mmap(TABLE_ADDRESS, TABLE_BYTES, PROT_READ | PROT_WRITE, flags, file, 0) != TABLE_ADDRESS) return false;
  madvise(TABLE_ADDRESS, TABLE_BYTES, MADV_DONTDUMP);
  table = TABLE_ADDRESS;
  return true;
}

void unmap_table(void) {
  table = NULL;
  munmap(TABLE_ADDRESS, TABLE_BYTES);
}

// Blocks have a power of two as their size, and a header that says which.
void *allocate(size_t bytes) {
  int size_class = 64 - __builtin_clzll(bytes + BLOCK_HEADER - 1);
  void **reused = table->free_blocks[size_class];
  if (reused) {
    table->free_blocks[size_class] = *reused;
    return reused;
  }
  size_t start = ((sizeof *table + 63) & ~63) + table->used;
  if (start + (1ULL << size_class) > TABLE_BYTES) {
    dprintf(STDERR_FILENO, "sim: the messages that wait to be read fill %lld GiB. Use shorter queues.\n",
            TABLE_BYTES >> 30);
    abort();
  }
  table->used += 1ULL << size_class;
  char *block = (char *)table + start;
  *block = size_class;
  return block + BLOCK_HEADER;
}

void deallocate(void *block) {
  void **first = &table->free_blocks[(int)((char *)block)[-BLOCK_HEADER]];
  *(void **)block = *first;
  *first = block;
}

char *shared_text(const char *text) { return strcpy(allocate(strlen(text) + 1), text); }

void lapse(const process *of, const char *format, ...) {
  char text[TEXT_BYTES];
  int start = snprintf(text, sizeof text, "%s ", of->name);
  va_list values;
  va_start(values, format);
  vsnprintf(text + start, sizeof text - start, format, values);
  va_end(values);
  int count = table->status.lapse_count;
  for (int i = 0; i < count; i++)
    if (!strcmp(table->status.lapses[i], text)) return;
  if (count == MAX_LAPSES) return;
  strcpy(table->status.lapses[count], text);
  table->status.lapse_count++;
}

void *next_symbol(const char *name) {
  // Without a version, x86_64 would give the condition variables of before 2003.
  return dlvsym(RTLD_NEXT, name, "GLIBC_2.3.2") ?: dlsym(RTLD_NEXT, name);
}

// SplitMix64.
uint64_t scrambled(uint64_t value) {
  value += 0x9e3779b97f4a7c15;
  value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
  value = (value ^ value >> 27) * 0x94d049bb133111eb;
  return value ^ value >> 31;
}

uint64_t text_key(const char *text) {
  uint64_t key = 0;
  while (*text) key = scrambled(key ^ (uint8_t)*text++);
  return key;
}
