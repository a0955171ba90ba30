# SPDX-License-Identifier: GPL-2.0
"""The components at register level, above all where they are strict with a driver."""

import pytest
from helpers.mmio import (ETF0, ETM0, ETR0, FUNNEL0, LAR, RAM, REPLICATOR0, SLOT, SYNC, TRCOSLAR,
                          TRCPRGCTLR, TRCSTATR, TRCSYNCPR, TRCTRACEIDR, Board, deformat)

RSZ, STS, RRD, RRP, RWP, CTL, MODE, CBUFLEVEL = 0x04, 0x0c, 0x10, 0x14, 0x18, 0x20, 0x28, 0x30
AXICTL, DBALO, FFCR, CLAIMSET, CLAIMCLR = 0x110, 0x118, 0x304, 0xfa0, 0xfa4
FULL, READY, MEM_ERR = 0x01, 0x04, 0x20
FORMAT, FLUSH, STOP_ON_FLUSH = 0x01, 0x40, 0x1000
HARDWARE_FIFO, SCATTER_GATHER = 2, 0x80
LAST, NORMAL, LINK = 1, 2, 3

PAGE = 0x1000
BUFFER, TABLE = RAM + 0x100_0000, RAM + 0x200_0000


@pytest.fixture
def power_on(build, tmp_path):
    """Start a board. Any guest error that the test does not ask for fails it."""
    boards = []

    def start(properties):
        boards.append(Board(build, tmp_path / "board.log", properties))
        return boards[0]

    yield start
    boards[0].close()
    assert boards[0].errors() == []


@pytest.fixture
def board(power_on):
    return open_links(power_on("clusters"))


def open_links(board):
    for half in (0, SLOT):
        board.write(FUNNEL0 + half, 1)
        start(board, ETF0 + half, HARDWARE_FIFO)
    board.write(FUNNEL0 + 2 * SLOT, 3)
    return board


def start(board, tmc, mode=0):
    board.write(tmc + CTL, 0)
    board.write(tmc + MODE, mode)
    board.write(tmc + FFCR, FORMAT)
    board.write(tmc + CTL, 1)


def start_etr(board, base=BUFFER, size=PAGE, axictl=0):
    board.write(ETR0 + CTL, 0)
    board.write(ETR0 + DBALO, base)
    board.write(ETR0 + RSZ, size // 4)
    board.write(ETR0 + AXICTL, axictl)
    start(board, ETR0)


def stop(board, tmc=ETR0):
    board.write(tmc + FFCR, FORMAT | STOP_ON_FLUSH | FLUSH)
    assert not board.read(tmc + FFCR) & FLUSH
    assert board.read(tmc + STS) & READY


def captured(board):
    return deformat(board.memory(BUFFER, board.read(ETR0 + RWP) - BUFFER or 16))


def sg_entry(address, kind):
    return address >> 12 << 4 | kind


def assert_error(board, text):
    errors = board.errors()
    assert errors and text in errors[-1]


def test_formatter_keeps_sources_apart_at_every_position_in_a_frame(board):
    start_etr(board)
    for times in range(1, 16):
        board.emit(times, cpu=0, trace_id=0x10)
        board.emit(1, cpu=1, trace_id=0x6f)
    stop(board)
    assert captured(board) == {0x10: SYNC * 120, 0x6f: SYNC * 15}


def test_flush_collects_from_an_etm_that_is_still_on(board):
    start_etr(board)
    board.emit(0)
    board.switch_etm(ETM0, True)
    stop(board)
    assert captured(board) == {0x10: SYNC}


def test_trace_from_before_the_start_is_not_captured(board):
    board.emit(0)
    board.switch_etm(ETM0, True)
    start_etr(board)
    stop(board)
    assert board.read(ETR0 + RWP) == BUFFER


def test_stopped_tmc_discards_its_input(board):
    start_etr(board)
    board.emit()
    stop(board)
    board.emit(3)
    stop(board)
    assert captured(board) == {0x10: SYNC}


def test_stopped_tmc_restarts_only_through_disabled(board):
    start_etr(board)
    stop(board)
    board.write(ETR0 + CTL, 1)
    assert_error(board, "only through Disabled")
    board.emit()
    assert board.read(ETR0 + STS) & READY
    assert captured(board) == {}

    start_etr(board)
    board.emit()
    stop(board)
    assert captured(board) == {0x10: SYNC}


def test_disabling_without_a_flush_loses_the_last_frame(board):
    start_etr(board)
    board.emit()
    board.write(ETR0 + CTL, 0)
    assert captured(board) == {0x10: SYNC[:14]}


@pytest.mark.parametrize("pointer", [RRP, RWP])
def test_live_pointer_is_junk(board, pointer):
    start_etr(board)
    board.emit(2)
    assert not BUFFER <= board.read(ETR0 + pointer) <= BUFFER + PAGE
    stop(board)
    assert BUFFER <= board.read(ETR0 + pointer) < BUFFER + PAGE


@pytest.mark.parametrize("stopped", [False, True], ids=["running", "stopped"])
def test_programming_outside_disabled_is_ignored(board, stopped):
    start_etr(board)
    if stopped:
        stop(board)
    for register in (RSZ, RRP, RWP, MODE, AXICTL, DBALO, FFCR):
        before = board.read(ETR0 + register)
        board.write(ETR0 + register, before ^ (FORMAT if register == FFCR else 0x82))
        assert_error(board, "while not Disabled")
        assert board.read(ETR0 + register) == before


def test_exactly_full_buffer_wraps(board):
    start_etr(board, size=32)
    board.emit()
    stop(board)
    assert board.read(ETR0 + STS) & FULL
    assert board.read(ETR0 + RWP) == board.read(ETR0 + RRP) == BUFFER
    assert board.memory(BUFFER + 32, 16) == bytes(16)


def test_scatter_gather_follows_links_and_wraps(board):
    pages = [BUFFER + 4 * PAGE, BUFFER]
    board.write(TABLE, sg_entry(pages[0], NORMAL))
    board.write(TABLE + 4, sg_entry(TABLE + PAGE, LINK))
    board.write(TABLE + PAGE, sg_entry(pages[1], LAST))

    start_etr(board, TABLE, 2 * PAGE, SCATTER_GATHER)
    board.emit(300)
    assert board.read(ETR0 + CBUFLEVEL) == 0
    stop(board)
    assert board.read(ETR0 + RRP) == pages[0]
    assert not board.read(ETR0 + STS) & FULL
    rest = board.memory(pages[1], board.read(ETR0 + RWP) - pages[1])
    assert deformat(board.memory(pages[0], PAGE) + rest) == {0x10: SYNC * 300}

    start_etr(board, TABLE, 2 * PAGE, SCATTER_GATHER)
    board.emit(550)
    stop(board)
    assert board.read(ETR0 + STS) & FULL
    assert pages[0] < board.read(ETR0 + RWP) == board.read(ETR0 + RRP) < pages[0] + PAGE


@pytest.mark.parametrize("entry, error", [
    (0, "invalid scatter-gather entry"),
    (sg_entry(TABLE, LINK), "too many scatter-gather links"),
    (sg_entry(ETR0, LINK), "cannot read the scatter-gather entry"),
    (sg_entry(ETR0, LAST), "cannot write trace"),
])
def test_bad_table_is_a_memory_error(board, entry, error):
    board.write(TABLE, entry)
    start_etr(board, TABLE, PAGE, SCATTER_GATHER)
    board.emit()
    assert_error(board, error)
    assert board.read(ETR0 + STS) & (MEM_ERR | READY) == MEM_ERR | READY


@pytest.mark.parametrize("base, size", [(BUFFER, 0), (BUFFER, 24), (BUFFER + 8, PAGE)])
def test_bad_buffer_is_a_memory_error(board, base, size):
    start_etr(board, base, size)
    assert_error(board, "bad buffer")
    assert board.read(ETR0 + STS) & MEM_ERR


def test_soc600_starts_from_the_pointers_it_is_given(power_on):
    board = power_on("sockets")
    board.write(FUNNEL0, 1)
    start_etr(board)
    assert_error(board, "RRP or RWP")

    board.write(ETR0 + CTL, 0)
    board.write(ETR0 + RRP, BUFFER)
    board.write(ETR0 + RWP, BUFFER + 64)
    start_etr(board)
    board.emit()
    stop(board)
    assert board.memory(BUFFER, 64) == bytes(64)
    assert captured(board) == {0x10: SYNC}


def test_etf_gives_its_contents_once_and_only_when_stopped(board):
    start(board, ETF0)
    board.emit(2)
    assert board.read(ETF0 + RRD) == 0xffff_ffff
    assert_error(board, "while Running")
    stop(board, ETF0)
    words = iter(lambda: board.read(ETF0 + RRD), 0xffff_ffff)
    assert deformat(b"".join(word.to_bytes(4, "little") for word in words)) == {0x10: SYNC * 2}


@pytest.mark.parametrize("register, value", [
    (FUNNEL0, 2), (ETF0 + CTL, 0), (FUNNEL0 + 2 * SLOT, 2), (REPLICATOR0, 2),
], ids=["funnel", "etf", "main-funnel", "replicator"])
def test_closed_link_blocks_only_its_own_source(board, register, value):
    board.write(register, value)
    start_etr(board)
    board.emit(cpu=0, trace_id=0x10)
    board.emit(cpu=1, trace_id=0x20)
    stop(board)
    assert captured(board) == {0x20: SYNC}


@pytest.mark.parametrize("setting, size", [("off", 32), ("on", 48)])
def test_flush_frame(power_on, setting, size):
    board = open_links(power_on(f"clusters,coresight-flush-frame={setting}"))
    start_etr(board)
    board.emit()
    stop(board)
    stop(board)
    assert board.read(ETR0 + RWP) == BUFFER + size
    assert captured(board) == {0x10: SYNC}


def test_software_lock_guards_the_claim_tags(board):
    board.write(ETR0 + CLAIMSET, 2)
    board.write(ETR0 + LAR, 0)
    board.write(ETR0 + CLAIMCLR, 2)
    assert_error(board, "while locked")
    assert board.read(ETR0 + CLAIMCLR) == 2


def test_etm_is_programmable_only_while_idle(board):
    board.emit(0)
    board.switch_etm(ETM0, True)
    board.write(ETM0 + TRCTRACEIDR, 0x20)
    assert_error(board, "while not idle")
    assert board.read(ETM0 + TRCTRACEIDR) == 0x10


@pytest.mark.parametrize("register, value", [(TRCTRACEIDR, 0), (TRCTRACEIDR, 0x70), (TRCSYNCPR, 7)])
def test_etm_refuses_reserved_values(board, register, value):
    board.emit(0)
    board.write(ETM0 + register, value)
    board.write(ETM0 + TRCPRGCTLR, 1)
    assert any(board.read(ETM0 + TRCSTATR) & 1 and "reserved" in board.log.read_text()
               for _ in range(100_000))
    assert_error(board, "reserved")


def test_os_lock_holds_the_etm_idle(board):
    start_etr(board)
    board.write(ETM0 + TRCTRACEIDR, 0x10)
    board.write(ETM0 + TRCPRGCTLR, 1)
    assert board.read(ETM0 + TRCSTATR) == 3
    board.write(ETM0 + TRCOSLAR, 0)
    board.switch_etm(ETM0, True)
    stop(board)
    assert captured(board) == {0x10: SYNC}
