// Questions about the ROS graph. The table answers for its own endpoints, and the middleware for all others.
#include "endpoints.h"

typedef struct {
  size_t count;
  char **items;
  ros_allocator allocator;
} ros_strings;
typedef struct {
  ros_strings names, *types;
} names_and_types;
typedef struct {
  size_t count;
  char *items;
} endpoint_infos;
typedef struct {
  char *node_name, *node_namespace;
} endpoint_info;

static const node *find_node(const char *name, const char *namespace, bool even_closed) {
  EACH(each, table->nodes)
    if ((even_closed || !each->is_closed) && !strcmp(each->name, name) && !strcmp(each->namespace, namespace))
      return each;
  return NULL;
}

// The middleware may not know yet whose an endpoint is.
static bool is_outsider(const char *name, const char *namespace) {
  return !find_node(name, namespace, true) && strcmp(name, "_NODE_NAME_UNKNOWN_");
}

static size_t count_inside(const topic *shared, endpoint_kind kind) {
  size_t count = 0;
  EACH(each, shared->endpoints) count += each->kind == kind;
  return count;
}

static bool has_had(const topic *shared, endpoint_kind kind) {
  EACH(each, shared->closed)
    if (each->kind == kind) return true;
  return count_inside(shared, kind);
}

// Endpoints

typedef int info_function(const rmw_handle *asker, ros_allocator *, const char *name, bool is_raw, endpoint_infos *);
EXPORT info_function rmw_get_publishers_info_by_topic, rmw_get_subscriptions_info_by_topic;

static info_function *info_of_middleware(endpoint_kind kind) {
  return kind == PUBLISHER ? ROS(rmw_get_publishers_info_by_topic) : ROS(rmw_get_subscriptions_info_by_topic);
}

// Humble's have a longer id, and no hash of their type.
static size_t info_bytes(void) {
  return ROS_FUNCTION(int, rmw_topic_endpoint_info_set_topic_type_hash, void) ? 168 : 144;
}

static int outsiders_info(endpoint_kind kind, const rmw_handle *asker, ros_allocator *allocator, const char *name,
                          endpoint_infos *found) {
  int error = info_of_middleware(kind)(asker, allocator, name, false, found);
  size_t kept = 0, bytes = info_bytes();
  for (size_t i = 0; i < found->count; i++) {
    endpoint_info *info = (endpoint_info *)(found->items + i * bytes);
    if (is_outsider(info->node_name, info->node_namespace))
      memmove(found->items + kept++ * bytes, info, bytes);
    else
      ROS_FUNCTION(int, rmw_topic_endpoint_info_fini, void *, void *)(info, allocator);
  }
  found->count = kept;
  return error;
}

size_t count_outsiders(const rmw_handle *asker, const char *name, endpoint_kind kind) {
  ros_allocator allocator = default_allocator();
  endpoint_infos found = {0};
  outsiders_info(kind, asker, &allocator, name, &found);
  size_t count = found.count;
  ROS_FUNCTION(int, rmw_topic_endpoint_info_array_fini, void *, void *)(&found, &allocator);
  return count;
}

static int get_info(endpoint_kind kind, const rmw_handle *asker, ros_allocator *allocator, const char *name,
                    bool is_raw, endpoint_infos *found) {
  ENTER;
  if (!is_held || is_raw) return info_of_middleware(kind)(asker, allocator, name, is_raw, found);
  int error = outsiders_info(kind, asker, allocator, name, found);
  EACH(each, find_topic(name, false)->endpoints) {
    if (each->kind != kind) continue;
    found->items = allocator->reallocate(found->items, ++found->count * info_bytes(), allocator->state);
    void *info = memset(found->items + (found->count - 1) * info_bytes(), 0, info_bytes());
    ROS_FUNCTION(int, rmw_topic_endpoint_info_set_node_name, void *, char *, void *)(info, each->node->name, allocator);
    ROS_FUNCTION(int, rmw_topic_endpoint_info_set_node_namespace, void *, char *, void *)(info, each->node->namespace,
                                                                                          allocator);
    ROS_FUNCTION(int, rmw_topic_endpoint_info_set_topic_type, void *, char *, void *)(info, each->type, allocator);
    ROS_FUNCTION(int, rmw_topic_endpoint_info_set_endpoint_type, void *, int)(info, kind + 1);
    ROS_FUNCTION(int, rmw_topic_endpoint_info_set_gid, void *, uint8_t *, size_t)(info, each->gid, GID_BYTES);
    ROS_FUNCTION(int, rmw_topic_endpoint_info_set_qos_profile, void *, rmw_qos *)(info, &each->qos);
  }
  return error;
}

int rmw_get_publishers_info_by_topic(const rmw_handle *asker, ros_allocator *allocator, const char *name, bool is_raw,
                                     endpoint_infos *found) {
  return get_info(PUBLISHER, asker, allocator, name, is_raw, found);
}

int rmw_get_subscriptions_info_by_topic(const rmw_handle *asker, ros_allocator *allocator, const char *name,
                                        bool is_raw, endpoint_infos *found) {
  return get_info(SUBSCRIPTION, asker, allocator, name, is_raw, found);
}

// Counts. The middleware's lags behind the table's, so only a higher one can mean outsiders.

static size_t with_outsiders(size_t inside, size_t of_middleware, const rmw_handle *asker, const topic *shared,
                             endpoint_kind kind) {
  if (of_middleware <= inside) return inside;
  if (!has_had(shared, kind)) return of_middleware;
  return inside +
         (shared->is_service ? 0 : earliest(of_middleware - inside, count_outsiders(asker, shared->name, kind)));
}

#define COUNT_BY_NAME(function, kind)                                                             \
  EXPORT int function(const rmw_handle *asker, const char *name, size_t *count) {                 \
    ENTER;                                                                                        \
    int error = ROS(function)(asker, name, count);                                                \
    const topic *shared = is_held && !error ? find_topic(name, kind >= CLIENT) : NULL;            \
    if (shared) *count = with_outsiders(count_inside(shared, kind), *count, asker, shared, kind); \
    return error;                                                                                 \
  }
COUNT_BY_NAME(rmw_count_publishers, PUBLISHER)
COUNT_BY_NAME(rmw_count_subscribers, SUBSCRIPTION)
COUNT_BY_NAME(rmw_count_clients, CLIENT)
COUNT_BY_NAME(rmw_count_services, SERVICE)

#define COUNT_MATCHED(function)                                                                                \
  EXPORT int function(const rmw_handle *handle, size_t *count) {                                               \
    ENTER;                                                                                                     \
    int error = ROS(function)(handle, count);                                                                  \
    endpoint *own = is_held && !error ? recall(handle->data) : NULL;                                           \
    if (own) *count = with_outsiders(own->matches, *count, own->node->handle, own->topic, PEER_OF(own->kind)); \
    return error;                                                                                              \
  }
COUNT_MATCHED(rmw_publisher_count_matched_subscriptions)
COUNT_MATCHED(rmw_subscription_count_matched_publishers)

EXPORT int rmw_service_server_is_available(const rmw_handle *asker, const rmw_handle *client, bool *is_available) {
  ENTER;
  endpoint *own = is_held ? recall(client->data) : NULL;
  if (!own || !has_had(own->topic, SERVICE)) return ROS(rmw_service_server_is_available)(asker, client, is_available);
  *is_available = own->matches;
  return RMW_OK;
}

// Names

static void append(ros_strings *list, const char *text) {
  ros_allocator *allocator = &list->allocator;
  list->items = allocator->reallocate(list->items, ++list->count * sizeof(char *), allocator->state);
  list->items[list->count - 1] = strcpy(allocator->allocate(strlen(text) + 1, allocator->state), text);
}

// The lists are the names, the namespaces and perhaps the enclaves.
static void list_nodes(ros_strings **lists, size_t list_count) {
  ros_strings all[3];
  for (size_t k = 0; k < list_count; k++) {
    all[k] = *lists[k];
    *lists[k] = (ros_strings){.allocator = default_allocator()};
  }
  EACH(each, table->nodes)
    for (size_t k = 0; k < list_count && !each->is_closed; k++)
      append(lists[k], (char *[]){each->name, each->namespace, "/"}[k]);
  for (size_t i = 0; i < all[0].count; i++)
    for (size_t k = 0; k < list_count && is_outsider(all[0].items[i], all[1].items[i]); k++)
      append(lists[k], all[k].items[i]);
  for (size_t k = 0; k < list_count; k++) ROS_FUNCTION(int, rcutils_string_array_fini, void *)(&all[k]);
}

EXPORT int rmw_get_node_names(const rmw_handle *asker, ros_strings *names, ros_strings *namespaces) {
  ENTER;
  int error = ROS(rmw_get_node_names)(asker, names, namespaces);
  if (is_held && !error) list_nodes((ros_strings *[]){names, namespaces}, 2);
  return error;
}

EXPORT int rmw_get_node_names_with_enclaves(const rmw_handle *asker, ros_strings *names, ros_strings *namespaces,
                                            ros_strings *enclaves) {
  ENTER;
  int error = ROS(rmw_get_node_names_with_enclaves)(asker, names, namespaces, enclaves);
  if (is_held && !error) list_nodes((ros_strings *[]){names, namespaces, enclaves}, 3);
  return error;
}

typedef struct {
  const char *name, *type;
} typed_name;
typedef struct {
  size_t count;
  typed_name *items;
} typed_names;

static void add_name(typed_names *list, const char *name, const char *type) {
  list->items = realloc(list->items, ++list->count * sizeof *list->items);
  list->items[list->count - 1] = (typed_name){name, type};
}

static int compare_names(const void *first, const void *second) {
  const typed_name *one = first, *other = second;
  return strcmp(one->name, other->name) ?: strcmp(one->type, other->type);
}

// `kinds` has a bit for each. With no node, `result` comes with the middleware's answer.
static int list_names(int kinds, const node *of, const rmw_handle *asker, ros_allocator *allocator,
                      names_and_types *result) {
  bool of_services = kinds >= 1 << CLIENT;
  typed_names all = {0};
  for (size_t bucket = 0; bucket < TOPIC_BUCKETS; bucket++)
    EACH(shared, table->topics[bucket])
      EACH(each, shared->endpoints)
        if (kinds >> each->kind & 1 && (!of || each->node == of)) add_name(&all, shared->name, each->type);
  names_and_types known = *result;
  for (size_t i = 0; i < known.names.count; i++) {
    const topic *shared = find_topic(known.names.items[i], of_services);
    for (size_t k = 0; k < known.types[i].count; k++) {
      bool is_living = false, is_gone = false;
      EACH(each, shared->endpoints) is_living |= !strcmp(each->type, known.types[i].items[k]);
      EACH(each, is_living ? NULL : shared->closed) is_gone |= !strcmp(each->type, known.types[i].items[k]);
      if (is_gone && !of_services)
        is_gone =
            !count_outsiders(asker, shared->name, PUBLISHER) && !count_outsiders(asker, shared->name, SUBSCRIPTION);
      if (!is_living && !is_gone) add_name(&all, shared->name, known.types[i].items[k]);
    }
  }
  qsort(all.items, all.count, sizeof *all.items, compare_names);
  *result = (names_and_types){{.allocator = *allocator},
                              allocator->zero_allocate(all.count + 1, sizeof(ros_strings), allocator->state)};
  for (size_t i = 0; i < all.count; i++) {
    if (!i || strcmp(all.items[i].name, all.items[i - 1].name)) append(&result->names, all.items[i].name);
    ros_strings *types = &result->types[result->names.count - 1];
    types->allocator = *allocator;
    if (!i || compare_names(&all.items[i], &all.items[i - 1])) append(types, all.items[i].type);
  }
  free(all.items);
  return known.types ? ROS_FUNCTION(int, rmw_names_and_types_fini, void *)(&known) : RMW_OK;
}

EXPORT int rmw_get_topic_names_and_types(const rmw_handle *asker, ros_allocator *allocator, bool is_raw,
                                         names_and_types *result) {
  ENTER;
  int error = ROS(rmw_get_topic_names_and_types)(asker, allocator, is_raw, result);
  return error || !is_held || is_raw ? error
                                     : list_names(1 << PUBLISHER | 1 << SUBSCRIPTION, NULL, asker, allocator, result);
}

EXPORT int rmw_get_service_names_and_types(const rmw_handle *asker, ros_allocator *allocator, names_and_types *result) {
  ENTER;
  int error = ROS(rmw_get_service_names_and_types)(asker, allocator, result);
  return error || !is_held ? error : list_names(1 << CLIENT | 1 << SERVICE, NULL, asker, allocator, result);
}

static int list_names_of(endpoint_kind kind, const char *name, const char *namespace, ros_allocator *allocator,
                         names_and_types *result) {
  const node *of = find_node(name, namespace, false);
  return of ? list_names(1 << kind, of, NULL, allocator, result) : RMW_NO_SUCH_NODE;
}

#define TOPICS_BY_NODE(function, kind)                                                                            \
  EXPORT int function(const rmw_handle *asker, ros_allocator *allocator, const char *name, const char *namespace, \
                      bool is_raw, names_and_types *result) {                                                     \
    ENTER;                                                                                                        \
    if (!is_held || is_raw || is_outsider(name, namespace))                                                       \
      return ROS(function)(asker, allocator, name, namespace, is_raw, result);                                    \
    return list_names_of(kind, name, namespace, allocator, result);                                               \
  }
TOPICS_BY_NODE(rmw_get_publisher_names_and_types_by_node, PUBLISHER)
TOPICS_BY_NODE(rmw_get_subscriber_names_and_types_by_node, SUBSCRIPTION)

#define SERVICES_BY_NODE(function, kind)                                                                           \
  EXPORT int function(const rmw_handle *asker, ros_allocator *allocator, const char *name, const char *namespace,  \
                      names_and_types *result) {                                                                   \
    ENTER;                                                                                                         \
    if (!is_held || is_outsider(name, namespace)) return ROS(function)(asker, allocator, name, namespace, result); \
    return list_names_of(kind, name, namespace, allocator, result);                                                \
  }
SERVICES_BY_NODE(rmw_get_client_names_and_types_by_node, CLIENT)
SERVICES_BY_NODE(rmw_get_service_names_and_types_by_node, SERVICE)
