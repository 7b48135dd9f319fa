/* XML as SHIM's tools write it: prefixes are ignored, and a reference is an id, "#id" or a path from "#//". */
#ifndef AUTOTUNE_SHIM_XML_H
#define AUTOTUNE_SHIM_XML_H

#include "hls/circuit/net.h"
#include "polyhedral/plan/plan.h"

struct xml_attribute {
    const char *name, *value;
};

struct xml_element {
    const char *name;
    struct location where;
    VEC(struct xml_attribute) attributes;
    VEC(struct xml_element *) children;
    struct xml_element *parent;
};

struct xml_document {
    struct xml_element *root;
    struct map by_id;
};

/* Opens no other file and no connection, and refuses entities. */
bool xml_parse(struct arena *arena, struct diag *diag, const char *path, const char *text, size_t size,
               struct xml_document *document);

bool xml_is(const struct xml_element *element, const char *name);
/* Each of these gives NULL for what is not there, and takes NULL. */
const char *xml_attribute(const struct xml_element *element, const char *name);
const struct xml_element *xml_child(const struct xml_element *element, const char *name);
const struct xml_element *xml_follow(const struct xml_document *document, const struct xml_element *element,
                                     const char *attribute);

struct xml_list {
    const struct xml_element **at;
    int count, capacity;
};

/* The elements of that name under `element`, at any depth, in the file's order. */
struct xml_list xml_all(struct arena *arena, const struct xml_element *element, const char *name);

#endif
