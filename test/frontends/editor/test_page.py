"""The editor as a user works it, in headless Chromium."""

import contextlib
import itertools
import json
import random
import re
import threading
import time
from pathlib import Path

import pytest

from sim_node.maps.load import MapSettings, load_map

expect = pytest.importorskip("playwright.sync_api", reason="needs Playwright: pip install playwright").expect

TEXT = """\
{
    "author":   "Zo\u00eb",
    "x_margin": [0, 40],
    "y_margin": [0, 30],
    "obstacles": [
        [[10.00, 10], [20,10], [20,10], [20, 20], [10.00, 20]]
    ],
    "robot_spawn_zones": [
        [[1, 1], [1, 5], [5, 5]],
        [[1, 24], [1, 28], [5, 28]]
    ],
    "robot_goal_zones": [[[34, 24], [34, 28], [38, 28]]],
    "robot_routes": [
        {"spawn_id": 0, "goal_id": 0, "waypoints": [[6, 4], [30, 4], [34, 22]], "note": 1e3},
        {"spawn_id": 1, "goal_id": 0, "waypoints": [[6, 26], [32, 26]]}
    ]
}
"""
# The page asks one thing at a time, so by its second question it has taken in the answer to the first.
NOTICE = """async () => {
    const send = fetch;
    let asked = 0;
    window.fetch = (...request) => ((asked += request[0].includes("status")), send(...request));
    while (asked < 2) {
        dispatchEvent(new Event("focus"));
        await new Promise(requestAnimationFrame);
    }
    window.fetch = send;
}"""


class Editor:
    def __init__(self, page, server, bounds):
        self.page, self.server, self.path, self.bounds = page, server, server.file.path, bounds
        page.goto(server.url)
        self.settle()
        page.select_option("#snap", "1")

    def settle(self):
        # It looks at every frame, where `expect` waits ever longer between looks.
        self.page.wait_for_function("() => document.body.ariaBusy === 'false'")

    @property
    def text(self):
        return self.page.input_value("#text")

    @property
    def data(self):
        return json.loads(self.text)

    def fill(self, text):
        self.page.fill("#text", text)
        self.settle()

    def floor(self):
        return self.page.evaluate("""() => {
            const {x, y, width, height} = document.querySelector(".floor").getBoundingClientRect();
            return {x, y, width, height};
        }""")

    def pixel(self, x, y):
        box, (x0, y0, x1, y1) = self.floor(), self.bounds
        return box["x"] + box["width"] * (x - x0) / (x1 - x0), box["y"] + box["height"] * (y1 - y) / (y1 - y0)

    def drag(self, start, end, release=True):
        start, end = self.pixel(*start), self.pixel(*end)
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*end, steps=4)
        if release:
            self.page.mouse.up()
        self.settle()

    def click(self, *points):
        for point in points:
            self.page.mouse.click(*self.pixel(*point))
        self.settle()

    def press(self, keys):
        self.page.keyboard.press(keys)
        self.settle()

    def button(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()
        self.settle()

    def stop_server(self):
        self.server.shutdown()
        self.server.server_close()
        return self.server.server_address[1]

    def says(self, state):
        expect(self.page.locator("#state")).to_have_text(state)

    def asks_before_closing(self):
        """Tries to leave the page, and stays if it is asked."""
        return self.page.evaluate("!dispatchEvent(new Event('beforeunload', {cancelable: true}))")

    def selected_text(self):
        return self.page.eval_on_selector("#text", "text => text.value.slice(text.selectionStart, text.selectionEnd)")

    def ids(self, end="spawn"):
        return [route[f"{end}_id"] for route in self.data["robot_routes"]]

    def after_a_pause(self):
        """Waits until the next click cannot be the second half of a double click."""
        self.page.wait_for_function(
            "since => performance.now() > since + 500", arg=self.page.evaluate("performance.now()")
        )

    def double_click(self, point):
        self.double_click_pixel(*self.pixel(*point))

    def double_click_pixel(self, x, y):
        """With its own times, since a busy computer could leave too long between the halves."""
        session, now = self.page.context.new_cdp_session(self.page), time.time()
        for count, kind in itertools.product((1, 2), ("mousePressed", "mouseReleased")):
            event = {"type": kind, "x": x, "y": y, "button": "left", "clickCount": count, "timestamp": now}
            session.send("Input.dispatchMouseEvent", event)
        self.settle()

    def type_before(self, word, typed):
        self.page.focus("#text")
        self.page.eval_on_selector("#text", "(text, at) => text.setSelectionRange(at, at)", self.text.index(word))
        self.page.keyboard.insert_text(typed)
        self.settle()

    def notice_the_file(self):
        """Comes back to the window until the page has had an answer to a question that it asked from now on."""
        self.page.evaluate(NOTICE)

    @contextlib.contextmanager
    def suspended(self):
        """The server takes requests, and answers them only afterwards. Nothing waits for the page meanwhile."""
        resumed, handle = threading.Event(), self.server.finish_request
        self.server.finish_request = lambda *request: resumed.wait() and handle(*request)
        self.settle = lambda: None
        try:
            yield
        finally:
            resumed.set()
            del self.settle
        self.settle()

    def save(self):
        self.button("Save")
        self.says("Saved")


@pytest.fixture
def open_editor(page, serve, tmp_path):
    def start(text=TEXT, name="map.json", bounds=(0, 0, 40, 30)):
        if text is not None:
            (tmp_path / name).write_text(text, encoding="utf-8")
        return Editor(page, serve(tmp_path / name), bounds)

    return start


@pytest.fixture
def editor(open_editor):
    return open_editor()


def test_type_break_mend_drag_save_reload(editor, page):
    page.focus("#text")
    page.eval_on_selector("#text", "(text, at) => text.setSelectionRange(at, at)", TEXT.index("[[10.00"))
    page.keyboard.type("[[25, 10], [28, 10], [28, 13]]")
    editor.settle()
    expect(page.locator("#messages .error")).to_contain_text("line 6")
    expect(page.locator("#stale")).to_be_visible()
    expect(page.locator(".shape.obstacle")).to_have_count(1)

    page.keyboard.type(", ")
    expect(page.locator(".shape.obstacle")).to_have_count(2)
    expect(page.locator("#messages")).to_have_text("No errors or warnings.")

    editor.drag((15, 15), (15, 17))
    expected = TEXT.replace(
        "[[10.00, 10], [20,10], [20,10], [20, 20], [10.00, 20]]",
        "[[25, 10], [28, 10], [28, 13]], [[10.00, 12], [20,12], [20,12], [20, 22], [10.00, 22]]",
    )
    assert editor.text == expected
    assert editor.path.read_text(encoding="utf-8") == TEXT
    editor.press("Control+s")
    expect(page.locator("#state")).to_have_text("Saved")
    assert editor.path.read_text(encoding="utf-8") == expected

    page.reload()
    expect(page.locator("#text")).to_have_value(expected)


def test_upstreams_colours_and_zone_ids(open_editor, page):
    zone, route = [[1, 1], [1, 5], [5, 5]], {"waypoints": [[1, 1], [2, 2]]}
    more = {"ped_spawn_zones": [zone], "ped_goal_zones": [zone], "ped_crowded_zones": [zone], "ped_routes": [route]}
    open_editor(json.dumps(json.loads(TEXT) | more))
    for selector, colour in {
        ".obstacle .area": "0, 0, 0",
        ".robot_spawn text": "0, 0, 255",
        ".robot_goal text": "0, 128, 0",
        ".robot_route circle": "0, 128, 0",
        ".ped_spawn text": "255, 0, 0",
        ".ped_goal text": "255, 0, 255",
        ".ped_route circle": "255, 255, 0",
        ".ped_crowded text": "255, 165, 0",
    }.items():
        expect(page.locator(selector).first).to_have_css("fill", f"rgb({colour})")
    assert sorted(page.locator(".robot_spawn text").all_text_contents()) == ["0", "1"]


def test_pan_zoom_and_fit_leave_the_text_alone(editor, page):
    fitted, anchor = editor.floor(), editor.pixel(25, 15)
    page.mouse.move(*anchor)
    page.mouse.wheel(0, -200)
    page.wait_for_function("width => document.querySelector('.floor').getBBox().width > width", arg=fitted["width"] + 9)
    assert editor.pixel(25, 15) == pytest.approx(anchor, abs=2)
    target = editor.pixel(20, 12)
    editor.drag((25, 15), (20, 12))
    assert editor.pixel(25, 15) == pytest.approx(target, abs=2)
    editor.button("Fit")
    assert editor.floor() == fitted
    assert editor.text == TEXT


def test_the_text_follows_a_drag_and_escape_abandons_it(editor, page):
    editor.drag((30, 4), (31, 7), release=False)
    assert editor.text == TEXT.replace("[30, 4]", "[31, 7]")
    editor.press("Escape")
    page.mouse.up()
    assert editor.text == TEXT
    expect(page.locator("#undo")).to_be_disabled()


def test_repeated_corners_move_and_go_together(editor):
    editor.click((15, 15))
    editor.drag((20, 10), (23, 8))
    assert editor.data["obstacles"] == [[[10, 10], [23, 8], [23, 8], [20, 20], [10, 20]]]
    editor.press("Delete")
    assert editor.data["obstacles"] == [[[10, 10], [20, 20], [10, 20]]]


def test_a_double_click_adds_a_point_on_an_edge_and_nowhere_else(editor):
    editor.double_click((14, 13))
    assert editor.text == TEXT
    editor.double_click((18, 4))
    assert editor.text == TEXT.replace("[6, 4], ", "[6, 4], [18, 4], ")
    editor.double_click((15, 20.2))
    assert editor.data["obstacles"][0][3:] == [[20, 20], [15, 20], [10, 20]]
    # The nearest point of the grid is off this slanted edge.
    editor.double_click((31.5, 10.75))
    x, y = editor.data["robot_routes"][0]["waypoints"][3]
    assert y == pytest.approx(10.75, abs=0.2) and x == pytest.approx(30 + (y - 4) * 4 / 18, abs=0.002)


def test_drawing_every_form(editor, page):
    editor.button("Obstacle")
    editor.drag((24, 12), (27, 15))
    editor.button("Obstacle")
    editor.click((2, 10), (6, 10), (4, 14), (2, 10))
    editor.button("Ped spawn")
    editor.drag((8, 6), (10, 8))
    editor.button("Ped spawn")
    editor.drag((36, 2), (39, 5))
    editor.button("Ped goal")
    editor.click((35, 14), (36, 17), (39, 17))
    editor.button("Ped route")
    editor.click((37, 6), (37, 13))
    editor.press("Enter")
    assert "\n        [[24, 12], [24, 15], [27, 15], [27, 12]],\n        [[2, 10], [6, 10], [4, 14]]\n" in editor.text
    assert editor.data["ped_goal_zones"] == [[[35, 14], [36, 17], [39, 17]]]
    assert editor.data["ped_routes"] == [{"spawn_id": 1, "goal_id": 0, "waypoints": [[37, 6], [37, 13]]}]
    editor.drag((37, 4), (36, 4))
    editor.save()
    saved = load_map(MapSettings(file=str(editor.path)), Path())
    assert saved.zones["ped_spawn_1"].bounds == (35, 2, 38, 5)


def test_deleting_a_zone_keeps_the_other_routes_on_theirs(editor, page):
    editor.click((2, 2))
    editor.button("Delete")
    assert editor.data["robot_spawn_zones"] == [[[1, 24], [1, 28], [5, 28]]]
    assert [route["spawn_id"] for route in editor.data["robot_routes"]] == [1, 0]
    expect(page.locator("#messages .warning")).to_contain_text("no zone robot_spawn_1")

    editor.click((2, 25))
    editor.press("Delete")
    assert len(set(editor.ids())) == 2
    expect(page.locator("#messages .warning")).to_have_count(2)
    # In whichever order the zones are drawn again, each route gets its own back.
    for y, other, ids in ((24, 1, [1, 0]), (1, 24, [0, 1])):
        editor.button("Robot spawn")
        editor.drag((1, y), (5, y + 4))
        assert editor.ids() == ids
        expect(page.locator("#messages .warning")).to_contain_text(f"robot_routes[{ids.index(1)}]")
        editor.button("Robot spawn")
        editor.drag((1, other), (5, other + 4))
        assert editor.ids() == ids
        expect(page.locator("#messages")).to_have_text("No errors or warnings.")
        editor.press("Control+z")
        editor.press("Control+z")


def test_typing_and_the_mouse_share_one_history(editor):
    typed = TEXT.replace("Zo", "Chlo")
    editor.fill(typed)
    editor.drag((15, 15), (17, 15))
    dragged = editor.text
    editor.press("Delete")
    assert editor.data["obstacles"] == []
    for expected in (dragged, typed, TEXT):
        editor.press("Control+z")
        assert editor.text == expected
    editor.press("Control+Shift+z")
    editor.button("Redo")
    assert editor.text == dragged


def test_a_warning_leads_to_its_line(editor, page):
    editor.drag((30, 4), (15, 15))
    expect(page.locator("#messages .warning")).to_contain_text("line 14: robot_routes[0]: passes through an obstacle")
    page.click("#messages .warning")
    assert editor.selected_text() == editor.text.splitlines()[13]

    one_line = json.dumps(json.loads(TEXT) | {"author": "\U0001f916"}, ensure_ascii=False)
    for wrong, level, chosen in (
        ('"spawnid": 1', "warning", '"spawnid": 1'),
        ('"spawn_id": "one"', "error", '"spawn_id": "one"'),
        ('"spawn_id": one', "error", "one"),
    ):
        editor.fill(one_line.replace('"spawn_id": 1', wrong))
        page.eval_on_selector("#text", "text => text.scrollLeft = 0")
        page.click(f"#messages .{level}")
        assert editor.selected_text() == chosen
        assert page.eval_on_selector("#text", "text => text.scrollLeft > text.scrollWidth / 2")


def test_a_broken_text_is_neither_dragged_nor_saved(editor, page):
    editor.fill(broken := TEXT.replace("[0, 40]", "[40, 0]"))
    editor.drag((15, 15), (17, 15))
    editor.button("Save")
    expect(page.locator("#alert")).to_contain_text("Not saved. The simulator could not load this: line 3")
    assert (editor.text, editor.path.read_text(encoding="utf-8")) == (broken, TEXT)
    editor.fill(TEXT.replace("[0, 40]", "[0, 41]"))
    expect(page.locator("#alert")).to_be_hidden()
    editor.says("Unsaved changes")


def test_a_change_on_disk_loses_neither_text(editor, page):
    editor.fill(mine := TEXT.replace("Zo", "Chlo"))
    editor.path.write_text(theirs := TEXT.replace("40]", "50]"), encoding="utf-8")
    editor.button("Save")
    expect(page.locator("#alert")).to_contain_text("changed on disk")
    assert editor.path.read_text(encoding="utf-8") == theirs
    with page.expect_download() as download:
        editor.button("Download a copy")
    assert Path(download.value.path()).read_text(encoding="utf-8") == mine
    editor.button("Reload")
    expect(page.locator("#text")).to_have_value(theirs)
    editor.says("Unsaved edits in Undo")
    page.once("dialog", lambda dialog: dialog.dismiss())
    with page.expect_event("dialog") as asked:
        page.close(run_before_unload=True)
    assert asked.value.type == "beforeunload"
    editor.button("Undo")
    editor.save()
    assert not editor.asks_before_closing()
    expect(page.locator("#copy")).to_contain_text("kept as map.conflict-1.json")

    editor.path.write_text(later := TEXT.replace("40]", "60]"), encoding="utf-8")
    editor.says("Changed on disk")
    editor.button("Overwrite")
    editor.says("Saved")
    # Its own versions need no copy.
    editor.press("Control+z")
    editor.save()
    texts = {path.name: path.read_text(encoding="utf-8") for path in editor.path.parent.iterdir()}
    assert texts == {"map.json": TEXT, "map.conflict-1.json": theirs, "map.conflict-2.json": later}


def test_edits_that_reload_sets_aside_are_guarded_until_they_are_restored_or_discarded(editor):
    editor.fill(mine := TEXT.replace("Zo", "Chlo"))
    editor.button("Reload")
    editor.says("Unsaved edits in Undo")
    editor.drag((15, 15), (17, 15))
    editor.save()
    assert editor.asks_before_closing()
    editor.button("Bring them back")
    assert editor.text == mine
    editor.button("Reload")
    editor.says("Unsaved edits in Undo")
    editor.button("Discard them")
    editor.says("Saved")
    assert not editor.asks_before_closing()
    assert list(editor.path.parent.iterdir()) == [editor.path]


def test_edits_that_are_brought_back_do_not_replace_another_programs_without_a_copy(editor):
    editor.fill(mine := TEXT.replace("Zo", "Chlo"))
    editor.path.write_text(theirs := TEXT.replace("40]", "50]"), encoding="utf-8")
    for name in ("Reload", "Save", "Bring them back", "Save"):
        editor.button(name)
    texts = {path.name: path.read_text(encoding="utf-8") for path in editor.path.parent.iterdir()}
    assert texts == {"map.json": mine, "map.conflict-1.json": theirs}


def marks_in(*texts):
    return {mark for text in texts for mark in re.findall(r"(?:mine|theirs)\d+", text)}


@pytest.mark.parametrize("seed", [0, 2, 35])
def test_no_version_is_ever_lost(editor, page, seed):
    """Each edit adds a mark of its own, which must last until the user undoes or discards it.

    The other program's marks must always be in some file. The user's must be there too, or be brought back on request.
    """
    rng, owed, typed_on, story = random.Random(seed), set(), {}, ""
    weights = {"type": 5, "change": 3, "delete": 0.3, "Reload": 4, "Save": 5, "Overwrite": 4, "Undo": 4, "Redo": 2}
    weights |= {"Bring them back": 5, "Discard them": 1}
    offered = "buttons => buttons.filter(each => each.checkVisibility() && !each.disabled).map(each => each.innerText)"

    def in_files():
        return marks_in(*(path.read_text(encoding="utf-8") for path in editor.path.parent.iterdir()))

    def within_reach():
        """Goes once through all that is set aside, and back."""
        seen = [editor.text]
        while page.is_visible("#restore") and seen[-1] not in seen[:-1]:
            editor.button("Bring them back")
            seen.append(editor.text)
        return marks_in(*seen)

    for step in range(70):
        choices = ["type", "change", "delete", *page.eval_on_selector_all("button", offered)]
        (action,) = rng.choices(choices, [weights.get(each, 0) for each in choices])
        before, story = editor.text, f"{story}{step} {action}, "
        if action == "type":
            editor.type_before("Zo", f"mine{step} ")
            typed_on[editor.text] = before
            # The next typing is a step of its own, however soon it comes.
            editor.press("Control+z")
            editor.press("Control+Shift+z")
        elif action == "change":
            old = editor.path.read_text(encoding="utf-8") if editor.path.exists() else TEXT
            editor.path.write_text(old.replace("Zo", f"theirs{step} Zo"), encoding="utf-8")
            owed.add(f"theirs{step}")
        elif action == "delete":
            lost = in_files()
            editor.path.unlink(missing_ok=True)
            owed -= lost - in_files()
        else:
            editor.button(action)
        if action in ("change", "delete"):
            editor.notice_the_file()
        if action == "Undo" and typed_on.get(before) == editor.text:
            owed -= marks_in(before) - marks_in(editor.text)
        if action == "Discard them":
            owed = {mark for mark in owed if "theirs" in mark} | (owed & in_files())
        if typed_on.get(editor.text) == before and action in ("type", "Redo"):
            owed |= marks_in(editor.text) - marks_in(before)
        missing = owed - in_files()
        assert not any("theirs" in mark for mark in missing), story
        assert not missing or editor.asks_before_closing(), story
    assert owed <= in_files() | within_reach(), story


def test_a_saved_version_that_another_program_replaces_can_be_brought_back(editor):
    editor.fill(mine := TEXT.replace("Zo", "Chlo"))
    editor.save()
    editor.path.write_text(TEXT.replace("40]", "50]"), encoding="utf-8")
    editor.notice_the_file()
    assert editor.asks_before_closing()
    editor.button("Reload")
    editor.button("Bring them back")
    assert editor.text == mine


def test_a_double_click_on_overwrite_saves_once_and_presses_nothing_else(editor, page):
    editor.fill(TEXT.replace("Zo", "Chlo"))
    editor.button("Reload")
    editor.fill(mine := TEXT.replace("Zo", "No"))
    for width, is_double in ((50, True), (60, False)):
        editor.path.write_text(TEXT.replace("40]", f"{width}]"), encoding="utf-8")
        editor.notice_the_file()
        if is_double:
            box = page.locator("#overwrite").bounding_box()
            editor.double_click_pixel(box["x"] + 5, box["y"] + 5)
        else:
            # Two single clicks, with no answer in between.
            with editor.suspended():
                editor.button("Overwrite")
                editor.button("Overwrite")
        editor.says("Saved")
        expect(page.locator("#alert")).to_be_hidden()
        expect(page.locator("#set-aside")).to_be_visible()
    assert editor.path.read_text(encoding="utf-8") == mine and len(list(editor.path.parent.iterdir())) == 3


def test_a_suspended_server_is_noticed_and_what_is_drawn_meanwhile_is_kept(editor, page):
    fitted = editor.floor()
    with editor.suspended():
        for x in (22, 26, 30):
            editor.button("Obstacle")
            editor.drag((x, 12), (x + 2, 15))
        editor.press("Control+z")
        editor.button("Ped route")
        editor.click((2, 10), (6, 14))
        editor.press("Enter")
        editor.drag((15, 15), (15, 17))
        assert editor.floor() == fitted and page.get_attribute(".sketch", "d").count("M") == 3
        expect(page.locator("#alert")).to_contain_text("does not answer")
    expect(page.locator("#alert")).to_be_hidden()
    assert [outline[0] for outline in editor.data["obstacles"]] == [[10, 10], [22, 12], [26, 12]]
    assert editor.data["ped_routes"][0]["waypoints"] == [[2, 10], [6, 14]]


def test_a_change_of_tool_finishes_the_shape(editor):
    for tool, points in (("Robot route", [(6, 24), (32, 24)]), ("Obstacle", [(24, 12), (27, 12), (27, 15)])):
        editor.button(tool)
        editor.click(*points)
    editor.button("Select")
    assert editor.data["robot_routes"][2]["waypoints"] == [[6, 24], [32, 24]]
    assert editor.data["obstacles"][1] == [[24, 12], [27, 12], [27, 15]]


def test_delete_takes_only_the_shape_that_was_chosen_and_only_from_the_picture(editor, page):
    editor.click((15, 15))
    page.click("#text")
    for key in ("Tab", "Backspace", "Delete"):
        editor.press(key)
    assert editor.text == TEXT

    # An obstacle that is typed above it takes its place in the list, whether it was chosen before or meanwhile.
    def assert_nothing_is_chosen(count):
        expect(page.locator("#delete")).to_be_disabled()
        page.focus("#preview")
        editor.press("Delete")
        assert len(editor.data["obstacles"]) == count

    editor.type_before("[[10.00", "[[25, 10], [28, 10], [28, 13]], ")
    assert_nothing_is_chosen(2)
    with editor.suspended():
        editor.type_before("[[10.00", "[[25, 15], [28, 15], [28, 18]], ")
        editor.click((12, 12))
    assert_nothing_is_chosen(3)
    editor.click((18, 18))
    editor.press("Backspace")
    assert [outline[0] for outline in editor.data["obstacles"]] == [[25, 10], [25, 15]]


def test_a_routes_end_takes_the_zone_that_comes_to_it_or_that_it_is_dragged_into(editor, page):
    editor.button("Robot route")
    editor.click((24, 8), (24, 21))
    editor.press("Enter")
    assert (editor.ids("spawn"), editor.ids("goal")) == ([0, 1, 0], [0, 0, 0])
    # One holds its end, and the other lies just beside it.
    for tool, corners in (("Robot spawn", [(22, 2), (28, 9)]), ("Robot goal", [(25, 19), (29, 23)])):
        editor.button(tool)
        editor.drag(*corners)
    assert (editor.ids("spawn"), editor.ids("goal")) == ([0, 1, 2], [0, 0, 1])

    tied = editor.text
    editor.drag((24, 21), (35, 25))
    assert editor.ids("goal") == [0, 0, 0]
    editor.press("Control+z")
    assert editor.text == tied
    # An end that is dragged away keeps its zone, until another is dragged onto it.
    editor.drag((24, 8), (24, 14))
    assert editor.ids() == [0, 1, 2]
    editor.drag((2, 2), (23, 13))
    assert editor.ids() == [0, 1, 0]

    editor.fill(tied.replace('"spawn_id": 2', '"spawn_id": 1'))
    expect(page.locator("#messages .warning")).to_contain_text("starts in robot_spawn_2, but is tied to robot_spawn_1")
    editor.drag((24, 8), (23, 7))
    expect(page.locator("#messages")).to_have_text("No errors or warnings.")


def test_an_empty_or_deleted_file_is_not_called_saved(open_editor, page):
    editor = open_editor(" \n")
    editor.says("Empty file, not saved yet")
    editor.drag((20, 15), (20, 18))
    editor.save()
    assert editor.path.read_text() == (text := editor.text)
    editor.path.unlink()
    editor.says("File deleted, not saved")
    editor.button("Reload")
    assert editor.text == text and editor.asks_before_closing()
    editor.save()
    assert editor.path.read_text() == text
    expect(page.locator("#alert")).to_be_hidden()


def test_undo_takes_back_one_waypoint_or_one_drag(editor):
    editor.drag((15, 15), (15, 16))
    editor.save()
    moved = editor.text
    editor.drag((15, 16), (15, 19), release=False)
    editor.press("Control+z")
    editor.page.mouse.up()
    assert editor.text == moved

    editor.button("Robot route")
    editor.click((6, 24), (12, 24), (18, 24), (24, 24))
    editor.says("Unfinished route, not saved")
    assert editor.asks_before_closing()
    for keys in ("Control+z", "Control+z", "Control+Shift+z"):
        editor.press(keys)
    editor.button("Undo")
    assert editor.text == moved
    # One Undo too many reaches the text, and Redo brings everything back in order.
    for keys, text in (("Control+z", TEXT), ("Control+Shift+z", moved)):
        for _ in range(3):
            editor.press(keys)
        assert editor.text == text
    editor.click((30, 24))
    editor.press("Control+s")
    editor.says("Unfinished route, not saved")
    editor.press("Enter")
    assert editor.data["robot_routes"][2]["waypoints"] == [[6, 24], [12, 24], [30, 24]]
    editor.press("Control+z")
    assert editor.text == moved


def test_a_new_route_gets_the_zones_that_hold_its_ends_or_whose_edges_are_nearest(open_editor):
    large, small, inner = [[1, 1], [1, 28], [20, 28]], [[21, 1], [21, 3], [23, 3]], [[9, 12], [9, 20], [19, 20]]
    zones = {"robot_spawn_zones": [small, large, inner], "robot_goal_zones": [small, large], "robot_routes": []}
    editor = open_editor(json.dumps(json.loads(TEXT) | zones | {"obstacles": []}))
    for waypoints in (((19, 2), (21, 7)), ((10, 14), (22, 2))):
        editor.button("Robot route")
        editor.click(*waypoints)
        editor.press("Enter")
    assert (editor.ids("spawn"), editor.ids("goal")) == ([1, 2], [1, 0])


def test_another_click_reaches_the_shape_underneath(open_editor, page):
    data = json.loads(TEXT)
    data["robot_routes"][0] = {**data["robot_routes"][1], "spawn_id": 0}
    editor = open_editor(json.dumps(data | {"ped_crowded_zones": [[[8, 8], [8, 22], [24, 22]]]}))
    for point, top, under in (((20, 26), "Robot route 1", "Robot route 0"), ((12, 12), "Crowded 0", "Obstacle 0")):
        editor.click(point)
        expect(page.locator("#hint")).to_contain_text(f"{top}. Click again")
        editor.after_a_pause()
        editor.click(point)
        expect(page.locator("#hint")).to_contain_text(under)
        editor.drag(point, (point[0], point[1] + 2))
    assert [route["waypoints"][0] for route in editor.data["robot_routes"]] == [[6, 28], [6, 26]]
    assert (editor.data["obstacles"][0][0], editor.data["ped_crowded_zones"][0][0]) == ([10, 12], [8, 8])


def test_a_route_with_no_waypoints_is_mended_with_the_mouse(open_editor, page):
    def with_route(**ids):
        return json.dumps(json.loads(TEXT) | {"robot_routes": [{**ids, "waypoints": []}]})

    def waypoints():
        return editor.data["robot_routes"][0]["waypoints"]

    editor = open_editor(with_route(spawn_id=0, goal_id=0))
    expect(page.locator("#messages")).to_contain_text("passes through an obstacle")
    editor.double_click((25, 3 + 22 * 23 / 33))
    editor.drag(waypoints()[1], (30, 5))
    assert waypoints() == [[3, 3], [30, 5], [36, 26]]
    expect(page.locator("#messages")).to_have_text("No errors or warnings.")

    # Losing a zone leaves it where it was.
    editor.fill(with_route(spawn_id=1, goal_id=0))
    editor.click((2, 25))
    editor.press("Delete")
    assert waypoints() == [[3, 26], [36, 26]]

    editor.fill(with_route(spawn_id=1))
    expect(page.locator("#messages .error")).to_contain_text("is empty")
    editor.drag((24, 15), (30, 26))
    assert waypoints() == [[3, 26], [30, 26]]
    editor.save()


def test_a_tab_outlives_its_server_and_writes_no_other_map(editor, page, serve):
    port = editor.stop_server()
    page.fill("#text", TEXT + " ")
    expect(page.locator("#alert")).to_contain_text("does not answer")
    assert editor.text == TEXT + " "

    # Of the same name and content, so that only its place tells it apart.
    (other := editor.path.parent / "other" / "map.json").parent.mkdir()
    other.write_text(TEXT, encoding="utf-8")
    editor.server = serve(other, port)
    page.context.new_page().goto(editor.server.url)
    expect(page.locator("#alert")).to_contain_text(f"now serves another map, {other}")
    editor.button("Reload")
    editor.button("Save")
    expect(page.locator("#alert")).to_contain_text("Not saved")
    editor.says("Unsaved changes")
    assert editor.text == TEXT + " "

    page.context.new_page().goto(serve(editor.path, editor.stop_server()).url)
    expect(page.locator("#alert")).to_be_hidden()
    editor.settle()
    editor.drag((15, 15), (15, 17))
    editor.button("Obstacle")
    editor.drag((24, 12), (27, 15))
    editor.save()
    assert [outline[0] for outline in json.loads(editor.path.read_bytes())["obstacles"]] == [[10, 12], [24, 12]]
    assert other.read_text(encoding="utf-8") == TEXT


def test_markup_in_a_map_stays_text(open_editor, page):
    editor = open_editor(name="<i>.json")
    editor.fill(TEXT.replace("[0, 40]", '"<i>wide</i>"'))
    expect(page.locator("#messages")).to_contain_text("<i>wide</i>")
    expect(page.locator("#name")).to_have_text("<i>.json")
    expect(page.locator("i")).to_have_count(0)


@pytest.mark.parametrize("name", ["new.json", "new.svg", "new.yaml"])
def test_a_new_map_is_written_only_on_save(open_editor, page, name):
    editor = open_editor(None, name)
    expect(page.locator("#messages")).to_have_text("No errors or warnings.")
    assert not editor.path.exists()
    editor.save()
    assert load_map(MapSettings(file=name), editor.path.parent).zones["robot_spawn_0"].bounds == (2, 2, 6, 6)


def test_svg_is_edited_as_text_and_says_so(open_editor, page):
    editor = open_editor(None, "map.svg")
    expect(page.locator("#hint")).to_contain_text("SVG maps are edited as text")
    expect(page.get_by_role("button", name="Obstacle")).to_be_disabled()
    before = editor.text
    editor.drag((20, 15), (22, 15))
    assert editor.text == before
    editor.fill(before.replace("</svg>", '<circle id="obstacle" cx="5" cy="5" r="2"/></svg>'))
    expect(page.locator(".shape.obstacle")).to_have_count(2)


def test_the_oldest_schema_keeps_its_edges_and_count(open_editor):
    wall = {"Vertex": [[10, 10], [20, 10], [20, 20], [10, 10]], "Edges": [], "ID": 4}
    old = {"Obstacles": {"Obstacle_1": wall}, "NumberObstacles": "1", "x_margin": [0, 40], "y_margin": [0, 30]}
    editor = open_editor(json.dumps(old))
    editor.drag((18, 12), (19, 12))
    editor.button("Obstacle")
    editor.drag((2, 2), (5, 5))
    moved, drawn = editor.data["Obstacles"].values()
    assert moved["Edges"] == [[11, 21, 10, 10], [21, 21, 10, 20], [21, 11, 20, 10]]
    assert (drawn["ID"], len(drawn["Edges"]), editor.data["NumberObstacles"]) == (5, 4, "2")


def test_the_librarys_schema_gets_items_of_its_own_form(open_editor):
    editor = open_editor(json.dumps({"bounds": {"x_margin": [0, 40], "y_margin": [0, 30]}}, indent=2))
    editor.button("Crowded")
    editor.drag((2, 2), (5, 5))
    editor.button("Obstacle")
    editor.drag((12, 2), (15, 5))
    editor.drag((13, 3), (13, 4))
    assert editor.data["crowded_zones"][0]["zone_rect"] == [[2, 2], [2, 5], [5, 5]]
    assert editor.data["obstacles"][0]["vertices"] == [[12, 3], [12, 6], [15, 6], [15, 3]]


def test_a_drag_on_the_campus_changes_one_line(open_editor, page, samples):
    text = (samples / "robot_sf" / "uni_campus_big.json").read_text()
    editor = open_editor(text, bounds=(100, -40, 450, 200))
    expect(page.locator(".shape.obstacle")).to_have_count(35)
    editor.drag((149, 96), (149, 85))
    changed = [old for old, new in zip(text.splitlines(), editor.text.splitlines(), strict=True) if old != new]
    assert len(changed) == 1
    assert "[145.50, 78.56]" in changed[0]
