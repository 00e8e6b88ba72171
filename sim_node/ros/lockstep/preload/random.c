// What a node takes for true chance follows from the seed.
#include <sys/random.h>

#include "descriptors.h"

size_t fill_with_chance(void *buffer, size_t bytes) {
  for (size_t done = 0; done < bytes; done += sizeof(uint64_t)) {
    uint64_t word = scrambled(scrambled(me->key) + ++me->draws);
    memcpy((char *)buffer + done, &word, bytes - done < sizeof word ? bytes - done : sizeof word);
  }
  return bytes;
}

EXPORT ssize_t getrandom(void *buffer, size_t bytes, unsigned flags) {
  ENTER;
  return is_held ? (ssize_t)fill_with_chance(buffer, bytes) : LIBC(getrandom)(buffer, bytes, flags);
}

EXPORT int getentropy(void *buffer, size_t bytes) { return getrandom(buffer, bytes, 0) < 0 ? -1 : 0; }

// std::random_device would ask the processor.
EXPORT unsigned random_device_value(void *) __asm__("_ZNSt13random_device9_M_getvalEv");
unsigned random_device_value(void *) {
  unsigned value;
  while (getentropy(&value, sizeof value)) {}
  return value;
}
