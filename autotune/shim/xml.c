/* A tree of elements, from libxml2. */
#include "autotune/shim/xml.h"

#include <libxml/SAX2.h>
#include <libxml/parser.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct parse {
    struct arena *arena;
    struct diag *diag;
    const char *path;
    xmlParserCtxt *parser;
    struct xml_document *document;
    struct xml_element *open;
    int depth; /* of `open` */
};

enum { MAX_DEPTH = 200 };

static struct location here(const struct parse *parse)
{
    return (struct location){parse->path, xmlSAX2GetLineNumber(parse->parser)};
}

static void on_error(void *context, const xmlError *error)
{
    struct parse *parse = context;
    const char *message = error->message ? error->message : "";
    if (error->level == XML_ERR_FATAL)
        diag_error(parse->diag, (struct location){parse->path, error->line}, "malformed XML: %.*s",
                   (int)strcspn(message, "\n"), message);
}

static void on_entity(void *context, const xmlChar *name, int type, const xmlChar *public_id, const xmlChar *system_id,
                      xmlChar *content) /* NOLINT(readability-non-const-parameter): libxml2's signature */
{
    (void)type, (void)public_id, (void)system_id, (void)content;
    struct parse *parse = context;
    diag_error(parse->diag, here(parse), "the file declares the entity '%s', and entities are not expanded", name);
    diag_hint(parse->diag, "write its text in its place");
    xmlStopParser(parse->parser);
}

/* libxml2 hands over an attribute's ampersands as character references. */
static const char *attribute_value(struct arena *arena, const xmlChar *start, const xmlChar *end)
{
    char *value = arena_format(arena, "%.*s", (int)(end - start), start), *to = value;
    for (const char *from = value; *from; from += strncmp(from, "&#38;", 5) == 0 ? 5 : 1)
        *to++ = *from;
    *to = '\0';
    return value;
}

/* A prefix that the file never declared stays in the name. */
static const char *local_name(struct arena *arena, const xmlChar *name)
{
    const char *colon = strrchr((const char *)name, ':');
    return arena_string(arena, colon ? colon + 1 : (const char *)name);
}

static void on_start(void *context, const xmlChar *name, const xmlChar *prefix, const xmlChar *uri, int space_count,
                     const xmlChar **spaces, int attribute_count, int defaulted_count, const xmlChar **attributes)
{
    (void)prefix, (void)uri, (void)space_count, (void)spaces, (void)defaulted_count;
    struct parse *parse = context;
    struct arena *arena = parse->arena;
    struct xml_element *element = NEW(arena, struct xml_element);
    *element = (struct xml_element){local_name(arena, name), here(parse), .parent = parse->open};
    for (int i = 0; i < attribute_count; i++, attributes += 5) /* name, prefix, URI, the value's start and end */
        VEC_PUSH(arena, element->attributes,
                 (struct xml_attribute){local_name(arena, attributes[0]),
                                        attribute_value(arena, attributes[3], attributes[4])});
    const char *id = xml_attribute(element, "id");
    if (id && !map_get(&parse->document->by_id, id, strlen(id)))
        *map_slot(arena, &parse->document->by_id, id, strlen(id)) = element;
    if (parse->open)
        VEC_PUSH(arena, parse->open->children, element);
    else
        parse->document->root = element;
    parse->open = element;
    if (++parse->depth > MAX_DEPTH) {
        diag_error(parse->diag, here(parse), "elements are nested more than %d deep", MAX_DEPTH);
        xmlStopParser(parse->parser);
    }
}

static void on_end(void *context, const xmlChar *name, const xmlChar *prefix, const xmlChar *uri)
{
    (void)name, (void)prefix, (void)uri;
    struct parse *parse = context;
    parse->open = parse->open ? parse->open->parent : NULL;
    parse->depth--;
}

bool xml_parse(struct arena *arena, struct diag *diag, const char *path, const char *text, size_t size,
               struct xml_document *document)
{
    *document = (struct xml_document){0};
    if (size == 0 || size > INT_MAX)
        return diag_error(diag, (struct location){path, 1}, "the file is %s", size ? "over 2 GiB" : "empty");
    struct parse parse = {arena, diag, path, xmlNewParserCtxt(), document, NULL, 0};
    if (!parse.parser)
        return diag_internal(diag, "libxml2 has no memory");
    xmlStructuredErrorFunc report = (xmlStructuredErrorFunc)on_error; /* older headers lack the const */
    /* With no other handler, nothing resolves an entity or loads a DTD. */
    *parse.parser->sax = (xmlSAXHandler){.initialized = XML_SAX2_MAGIC,
                                         .startElementNs = on_start,
                                         .endElementNs = on_end,
                                         .entityDecl = on_entity,
                                         .serror = report};
    parse.parser->userData = &parse;
    xmlSetStructuredErrorFunc(&parse, report); /* errors of encoding come with no parser */
    xmlFreeDoc(xmlCtxtReadMemory(parse.parser, text, (int)size, NULL, NULL, XML_PARSE_NONET));
    xmlSetStructuredErrorFunc(NULL, NULL);
    if (!parse.parser->wellFormed || !document->root)
        diag_error(diag, here(&parse), "malformed XML");
    xmlFreeParserCtxt(parse.parser);
    return diag_ok(diag);
}

bool xml_is(const struct xml_element *element, const char *name)
{
    return element && strcasecmp(element->name, name) == 0;
}

const char *xml_attribute(const struct xml_element *element, const char *name)
{
    for (int i = 0; element && i < element->attributes.count; i++)
        if (strcasecmp(element->attributes.at[i].name, name) == 0)
            return element->attributes.at[i].value;
    return NULL;
}

static const struct xml_element *nth_child(const struct xml_element *element, const char *name, size_t length, long n)
{
    for (int i = 0; element && i < element->children.count; i++) {
        const struct xml_element *child = element->children.at[i];
        if (strncasecmp(child->name, name, length) == 0 && !child->name[length] && n-- == 0)
            return child;
    }
    return NULL;
}

const struct xml_element *xml_child(const struct xml_element *element, const char *name)
{
    return nth_child(element, name, strlen(name), 0);
}

/* Steps such as "/@componentSet.1" name a child, and its place among those of that name. */
static const struct xml_element *follow_path(const struct xml_element *element, const char *path)
{
    while (element && strncmp(path, "/@", 2) == 0) {
        path += 2;
        size_t length = strcspn(path, "./");
        element = nth_child(element, path, length,
                            path[length] == '.' ? (int)strtol(path + length + 1, NULL, 10) & INT_MAX : 0);
        path += strcspn(path, "/");
    }
    return *path ? NULL : element;
}

const struct xml_element *xml_follow(const struct xml_document *document, const struct xml_element *element,
                                     const char *attribute)
{
    const char *reference = xml_attribute(element, attribute);
    if (!reference)
        return NULL;
    reference += *reference == '#';
    if (strncmp(reference, "//", 2) == 0)
        return follow_path(document->root, reference + 1);
    return map_get(&document->by_id, reference, strlen(reference));
}

static void gather(struct arena *arena, const struct xml_element *element, const char *name, struct xml_list *list)
{
    for (int i = 0; element && i < element->children.count; i++) {
        if (xml_is(element->children.at[i], name))
            VEC_PUSH(arena, *list, element->children.at[i]);
        gather(arena, element->children.at[i], name, list);
    }
}

struct xml_list xml_all(struct arena *arena, const struct xml_element *element, const char *name)
{
    struct xml_list list = {0};
    gather(arena, element, name, &list);
    return list;
}
