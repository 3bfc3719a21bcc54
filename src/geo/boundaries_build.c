/* Cuts polygons into the squares of boundary_form.h, by quartering the Earth again and again. */
#include "geo/boundaries.h"
#include "geo/boundary_form.h"

#include <stdlib.h>

/* Longer edges are divided: a step then fits 16 bits even where a datum's shift begins, and the
 * edge follows the bends of its datum to about 30 cm. */
static const double longest_edge_degrees[DATUM_COUNT] = {
    [DATUM_WGS84] = 0.02, [DATUM_GCJ02] = 0.02, [DATUM_BD09] = 0.005};

enum {
    MOST_CORNERS = 40, /* A square with more corners of polygons in it is quartered, */
    LEAST_BITS = 6     /* down to this size. */
};
enum { POSITIONS_AT_ONCE = 1024 };

typedef struct {
    uint32_t place;
    Str name;
    double area; /* of its largest ring */
    size_t start, len;
} Polygon;

typedef struct {
    Spot corner; /* south-west */
    unsigned bits;
} Square;

/* The box around a shape's runs, which spares most squares a walk along them. */
typedef struct {
    Spot least, most;
    size_t steps;
} Extent;

#define NO_EXTENT ((Extent){{INT32_MAX, INT32_MAX}, {INT32_MIN, INT32_MIN}, 0})

/* What reaches into one square. */
typedef struct {
    Buf list;    /* a ShapeList */
    Buf extents; /* an Extent for each of its shapes */
} Shapes;

typedef struct {
    Buf *out;
    Shapes levels[EARTH_BITS + 1]; /* for each size of square on the way down */
} Cutter;

static Spot after(Spot from, BoundaryStep step) { return (Spot){from.x + step.x, from.y + step.y}; }

static void widen(Extent *extent, Spot to) {
    if (to.x < extent->least.x) extent->least.x = to.x;
    if (to.y < extent->least.y) extent->least.y = to.y;
    if (to.x > extent->most.x) extent->most.x = to.x;
    if (to.y > extent->most.y) extent->most.y = to.y;
}

void boundaries_add_polygon(BoundaryBuilder *builder, uint32_t place) {
    BUF_PUSH(&builder->polygons, Polygon, .place = place, .start = builder->runs.len);
}

/* Appends the steps from `*last` through the positions, and leaves `*last` at the end. */
static void add_steps(Buf *runs, Spot *last, LatLon *positions, size_t count, Datum datum) {
    datum_unshift(positions, count, datum);
    for (size_t i = 0; i < count; i++) {
        const Spot next = spot_of(positions[i]);
        const BoundaryStep step = {(int16_t)(next.x - last->x), (int16_t)(next.y - last->y)};
        if (step.x || step.y) buf_append(runs, &step, sizeof step);
        *last = next;
    }
}

void boundaries_add_ring(BoundaryBuilder *builder, const LatLon *ring, size_t count, Datum datum) {
    if (!count || !builder->polygons.len) return;
    Buf *runs = &builder->runs;
    Spot last = spot_of(to_wgs84(ring[0], datum));
    const size_t run = runs->len;
    BUF_PUSH(runs, EdgeRun, last, 0);
    if (runs->len == run) return;
    LatLon waiting[POSITIONS_AT_ONCE];
    size_t waiting_count = 0;
    double area = 0;
    for (size_t i = 0; i < count; i++) {
        LatLon from = ring[i], to = ring[i + 1 < count ? i + 1 : 0];
        double north = to.latitude - from.latitude, east = to.longitude - from.longitude;
        area += (from.longitude + to.longitude - 2 * ring[0].longitude) * north;
        double length = fabs(north) > fabs(east) ? fabs(north) : fabs(east);
        double pieces = ceil(length / longest_edge_degrees[datum]);
        for (int left = (int)pieces; left--;) {
            waiting[waiting_count++] =
                (LatLon){to.latitude - north * left / pieces, to.longitude - east * left / pieces};
            if (waiting_count < COUNT_OF(waiting)) continue;
            add_steps(runs, &last, waiting, waiting_count, datum);
            waiting_count = 0;
        }
    }
    add_steps(runs, &last, waiting, waiting_count, datum);
    ((EdgeRun *)(void *)(runs->data + run))->count =
        (uint32_t)((runs->len - run - sizeof(EdgeRun)) / sizeof(BoundaryStep));
    Polygon *polygon =
        &BUF_ITEMS(&builder->polygons, Polygon)[BUF_COUNT(&builder->polygons, Polygon) - 1];
    polygon->area = fmax(polygon->area, fabs(area));
    polygon->len = builder->runs.len - polygon->start;
}

/* Whether the box around the edge reaches into the square. */
static bool touches(Spot a, Spot b, Square square) {
    int32_t west = square.corner.x, east = west + (1 << square.bits);
    int32_t south = square.corner.y, north = south + (1 << square.bits);
    return (a.x >= west || b.x >= west) && (a.x < east || b.x < east) &&
           (a.y >= south || b.y >= south) && (a.y < north || b.y < north);
}

/* Appends the parts of the run that touch the square, and counts the corners in it. */
static size_t cut_run(const EdgeRun *run, Square square, Buf *out, Extent *kept) {
    const BoundaryStep *step = run->steps, *end = step + run->count;
    Extent extent = *kept;
    size_t corners = 0;
    for (Spot at = run->start; step < end;) {
        while (step < end && !touches(at, after(at, *step), square)) at = after(at, *step++);
        if (step == end) break;
        const BoundaryStep *first = step;
        const Spot start = at;
        widen(&extent, start);
        while (step < end && touches(at, after(at, *step), square)) {
            at = after(at, *step++);
            widen(&extent, at);
            corners += touches(at, at, square);
        }
        const size_t count = (size_t)(step - first);
        BUF_PUSH(out, EdgeRun, start, (uint32_t)count);
        buf_append(out, first, count * sizeof *first);
        extent.steps += count;
    }
    *kept = extent;
    return corners;
}

/* The same for all of a shape's runs. */
static size_t cut_runs(const Shape *shape, Extent extent, Square square, Buf *out, Extent *kept) {
    *kept = NO_EXTENT;
    if (!extent.steps || !touches(extent.least, extent.most, square)) return 0;
    if (touches(extent.least, extent.least, square) && touches(extent.most, extent.most, square)) {
        buf_append(out, first_run(shape), shape->words / 2 * sizeof(uint32_t));
        *kept = extent;
        return extent.steps;
    }
    size_t corners = 0;
    for (const EdgeRun *run = first_run(shape); is_run_of(run, shape); run = next_run(run))
        corners += cut_run(run, square, out, kept);
    return corners;
}

/* As shape_holds. Runs that are all south or all east of the ray count for nothing, nor do those
 * that are all north of it, unless they pass the west side. */
static bool holds(const Shape *shape, Extent extent, Spot at, int32_t west) {
    const bool is_clear = extent.most.y <= at.y || extent.least.x > at.x ||
                          (extent.least.y > at.y && extent.least.x >= west);
    return is_clear ? shape->words & 1 : shape_holds(shape, at, west);
}

/* Makes a square's shapes from those of the square around it, whose side is at `outer_west`. Gives
 * the number of corners, or SIZE_MAX when out of memory. */
static size_t cut_shapes(const Shapes *outer, int32_t outer_west, Square square, Shapes *inner) {
    Buf *out = &inner->list;
    if (!buf_zeroed(out, 1, sizeof(ShapeList))) return SIZE_MAX;
    inner->extents.len = 0;
    Error unused;
    size_t corners = 0;
    const ShapeList *list = BUF_ITEMS(&outer->list, ShapeList);
    const Shape *whole = first_shape(list);
    for (uint32_t i = 0; i < list->count; i++, whole = next_shape(whole)) {
        const Extent extent = BUF_ITEMS(&outer->extents, Extent)[i];
        Extent kept;
        size_t start = out->len;
        BUF_PUSH(out, Shape, whole->place, 0);
        corners += cut_runs(whole, extent, square, out, &kept);
        buf_reserve(&inner->extents, sizeof kept);
        if (!memory_check(&unused)) return SIZE_MAX;
        Shape *part = (Shape *)(void *)(out->data + start);
        part->words = (uint32_t)(2 * ((out->len - start - sizeof *part) / sizeof(uint32_t)));
        part->words += holds(part, kept, square.corner, square.corner.x) !=
                       holds(whole, extent, square.corner, outer_west);
        if (!part->words) {
            out->len = start;
            continue;
        }
        BUF_ITEMS(out, ShapeList)->count++;
        buf_append(&inner->extents, &kept, sizeof kept);
        if (part->words == 1) break; /* It covers the square, and hides all that follow. */
    }
    return corners;
}

static Square quarter_of(Square square, int quarter) {
    unsigned bits = square.bits - 1;
    return (Square){
        {square.corner.x + (quarter % 2 << bits), square.corner.y + (quarter / 2 << bits)}, bits};
}

static uint32_t append_linked(Buf *out, const void *bytes, size_t len, uint32_t kind) {
    uint32_t link = (uint32_t)BUF_COUNT(out, uint32_t) << LINK_KIND_BITS | kind;
    buf_append(out, bytes, len);
    return link;
}

static void set_grid_link(Buf *out, Square square, uint32_t link) {
    BoundaryGrid *grid = BUF_ITEMS(out, BoundaryGrid);
    uint32_t column = (uint32_t)(square.corner.x >> GRID_BITS) - grid->first_column;
    uint32_t row = (uint32_t)(square.corner.y >> GRID_BITS) - grid->first_row;
    if (column < grid->columns && row < grid->rows)
        grid->links[row * grid->columns + column] = link;
}

/* Stores the square whose list is ready, and gives its link. One larger than the grid's has none.
 */
static uint32_t store_square(Cutter *cutter, Square square, size_t corners) {
    const Shapes *shapes = &cutter->levels[square.bits];
    const ShapeList *list = BUF_ITEMS(&shapes->list, ShapeList);
    if (corners == SIZE_MAX || !list->count) return LINK_PLACE;
    if (square.bits <= GRID_BITS) {
        if (first_shape(list)->words == 1) return (first_shape(list)->place + 1) << LINK_KIND_BITS;
        if (corners <= MOST_CORNERS || square.bits == LEAST_BITS)
            return append_linked(cutter->out, list, shapes->list.len, LINK_SHAPES);
    }
    uint32_t links[4];
    for (int i = 0; i < 4; i++) {
        Square quarter = quarter_of(square, i);
        corners = cut_shapes(shapes, square.corner.x, quarter, &cutter->levels[quarter.bits]);
        links[i] = store_square(cutter, quarter, corners);
        if (quarter.bits == GRID_BITS) set_grid_link(cutter->out, quarter, links[i]);
    }
    if (square.bits > GRID_BITS) return LINK_PLACE;
    return append_linked(cutter->out, links, sizeof links, LINK_QUARTERS);
}

static int smallest_first(const void *left, const void *right) {
    const Polygon *a = left, *b = right;
    if (a->area != b->area) return a->area < b->area ? -1 : 1;
    int order = str_compare(a->name, b->name);
    return order ? order : (a->start > b->start) - (a->start < b->start);
}

/* The polygons' extents are given as the whole Earth and more, so the first cut finds them, and
 * drops the runs that have no steps. */
static void list_polygons(BoundaryBuilder *builder, const Places *places, Shapes *shapes) {
    Buf *out = &shapes->list;
    Polygon *polygons = BUF_ITEMS(&builder->polygons, Polygon);
    size_t count = BUF_COUNT(&builder->polygons, Polygon);
    for (size_t i = 0; i < count; i++)
        polygons[i].name = dict_get(&places->keys, polygons[i].place);
    qsort(polygons, count, sizeof *polygons, smallest_first);
    BUF_PUSH(out, ShapeList, (uint32_t)count);
    for (const Polygon *polygon = polygons; polygon < polygons + count; polygon++) {
        BUF_PUSH(out, Shape, polygon->place, (uint32_t)(2 * (polygon->len / sizeof(uint32_t))));
        buf_append(out, builder->runs.data + polygon->start, polygon->len);
        BUF_PUSH(&shapes->extents, Extent, {-1, -1}, {1 << EARTH_BITS, 1 << EARTH_BITS}, SIZE_MAX);
    }
}

/* Starts `out` with an empty grid that just covers the runs. */
static void lay_grid(const Buf *runs, Buf *out) {
    size_t west = SIZE_MAX, south = SIZE_MAX, east = 0, north = 0;
    const EdgeRun *run = BUF_ITEMS(runs, EdgeRun);
    for (; (const char *)run < runs->data + runs->len; run = next_run(run)) {
        Spot at = run->start;
        for (uint32_t i = 0;; at = after(at, run->steps[i++])) {
            size_t column = (size_t)(at.x >> GRID_BITS), row = (size_t)(at.y >> GRID_BITS);
            west = min_size(west, column);
            east = max_size(east, column);
            south = min_size(south, row);
            north = max_size(north, row);
            if (i == run->count) break;
        }
    }
    size_t columns = east - west + 1, rows = north - south + 1;
    BoundaryGrid *grid = buf_zeroed(out, 1, sizeof *grid + columns * rows * sizeof *grid->links);
    if (grid)
        *grid = (BoundaryGrid){(uint32_t)west, (uint32_t)south, (uint32_t)columns, (uint32_t)rows};
}

/* So that offsets fit a link. */
static bool check_size(const Buf *words, Error *err) {
    return memory_check(err) &&
           (BUF_COUNT(words, uint32_t) < UINT32_MAX >> LINK_KIND_BITS ||
            FAIL(err, "Simplify the polygons, or load fewer.", "the boundaries take over 4 GB"));
}

bool boundaries_build(BoundaryBuilder *builder, Reference *boundaries, Error *err) {
    if (!check_size(&builder->runs, err)) return false;
    if (!builder->runs.len) return true;
    Cutter cutter = {.out = &boundaries->data};
    lay_grid(&builder->runs, cutter.out);
    list_polygons(builder, &boundaries->places, &cutter.levels[EARTH_BITS]);
    boundary_builder_free(builder);
    if (memory_check(err)) store_square(&cutter, (Square){{0, 0}, EARTH_BITS}, 0);
    for (size_t i = 0; i < COUNT_OF(cutter.levels); i++) {
        buf_free(&cutter.levels[i].list);
        buf_free(&cutter.levels[i].extents);
    }
    return check_size(cutter.out, err);
}

void boundary_builder_free(BoundaryBuilder *builder) {
    buf_free(&builder->polygons);
    buf_free(&builder->runs);
}
