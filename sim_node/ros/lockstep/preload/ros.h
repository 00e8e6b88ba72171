// The parts of rmw's and rcl's types that we read. They are the same from Humble on, and no ROS headers are needed.
#pragma once
#include "turns.h"

enum { RMW_OK = 0, RMW_TIMEOUT = 2, RMW_UNSUPPORTED = 3, RMW_NO_SUCH_NODE = 203, GID_BYTES = 16 };
enum {
  KEEP_ALL = 2,
  RELIABLE = 1,
  BEST_EFFORT = 2,
  TRANSIENT_LOCAL = 1,
  VOLATILE = 2,
  BEST_AVAILABLE = 4,
  MANUAL_BY_TOPIC = 3
};

typedef struct {
  void *(*allocate)(size_t, void *);
  void (*deallocate)(void *, void *);
  void *(*reallocate)(void *, size_t, void *);
  void *(*zero_allocate)(size_t, size_t, void *);
  void *state;
} ros_allocator;

typedef struct {
  uint64_t seconds, nanoseconds;
} rmw_time;

typedef struct {
  int history;
  size_t depth;
  int reliability, durability;
  rmw_time deadline, lifespan;
  int liveliness;
  rmw_time lease;
  bool avoids_ros_conventions;
} rmw_qos;

// How nodes, publishers, subscriptions, services, clients, events and guard conditions begin.
typedef struct {
  const char *middleware;
  void *data;
} rmw_handle;
typedef struct {
  rmw_handle handle;
  const char *topic;
  void *payload;
  long unique_flow;
  bool can_loan;
} rmw_publisher;
typedef struct {
  rmw_handle handle;
  const char *topic;
  struct {
    void *payload;
    bool ignores_local;
    int unique_flow;
    void *filter;
  } options;
  bool can_loan, has_filter;
} rmw_subscription;

typedef struct {
  const char *middleware;
  uint8_t bytes[GID_BYTES];
} rmw_gid;
typedef struct {
  nanos sent_at, received_at;
  uint64_t publication_number, reception_number;
  rmw_gid sender;
} rmw_message_info;
typedef struct {
  uint8_t client[GID_BYTES];
  int64_t number;
} rmw_request_id;
typedef struct {
  nanos sent_at, received_at;
  rmw_request_id id;
} rmw_service_info;
typedef struct {
  uint8_t *bytes;
  size_t length, capacity;
  ros_allocator allocator;
} rmw_serialized;
typedef struct {
  size_t count;
  void **items;
} rmw_array;
typedef void (*rmw_listener)(const void *data, size_t count);

typedef struct {
  const char *language;
  const struct {
    size_t count;
    const char *package;
    const char *const *kinds, *const *symbols;
  } *map;
} type_support;

// ROS's own function of this name, with the type of ours or with these parameters.
#define ROS(name)                         \
  ({                                      \
    static typeof(name) *found;           \
    found ?: (found = ros_symbol(#name)); \
  })
#define ROS_FUNCTION(result, name, ...)   \
  ({                                      \
    static result (*found)(__VA_ARGS__);  \
    found ?: (found = ros_symbol(#name)); \
  })
void *ros_symbol(const char *name);
ros_allocator default_allocator(void);
// NEVER for 0, which in a QoS profile means no limit.
nanos limit_of(rmw_time duration);
