#include "ui/widgets/list.h"

#include "base/strings.h"
#include "ui/key.h"

enum { PAGE = 10 };

int list_move(int row, int count, uint32_t key)
{
    int by = key == PRESS_PAGE_UP || key == PRESS_PAGE_DOWN ? PAGE
             : key == PRESS_HOME || key == PRESS_END        ? count
                                                            : 1;
    bool is_back = key == PRESS_UP || key == 'k' || key == PRESS_PAGE_UP || key == PRESS_HOME;
    return MAX(MIN(MIN(row, count - 1) + (is_back ? -by : by), count - 1), 0);
}

int list_first(int selected, int count, int height)
{
    return MAX(MIN(selected - height / 2, count - height), 0);
}

struct pen list_pen(struct area area, int row, bool is_selected)
{
    struct pen pen = {area, 0, row};
    pen_write(&pen, is_selected ? STYLE_SELECTED : STYLE_PLAIN, is_selected ? ">" : " ");
    pen.column++;
    return pen;
}

void list_cell(struct pen *pen, enum style style, int width, const char *text)
{
    pen_write_fitted(
        &(struct pen){area_within(pen->area, (struct rect){pen->column, pen->row, width, 1})},
        style, text);
    pen->column += width + 1;
}

struct formatted list_position(int selected, int count)
{
    struct formatted position;
    string_format(position.text, sizeof position.text, "%d of %d", MIN(selected + 1, count), count);
    return position;
}
