// Copies frames of 4 x 2 pixels, and has the fault that a frame's first pixel names. For tests/unit/sim/simulate.c.
`default_nettype none
module faulty (
    input wire aclk, aresetn,
    input wire [7:0] s_axis_in_tdata,
    input wire s_axis_in_tvalid, s_axis_in_tlast, s_axis_in_tuser,
    output wire s_axis_in_tready,
    output reg [7:0] m_axis_out_tdata,
    output reg m_axis_out_tvalid, m_axis_out_tlast, m_axis_out_tuser,
    input wire m_axis_out_tready
);
    localparam WRONG_DATA = 1, NO_LAST = 2, NO_USER = 3, HANGS = 4, DROPS_VALID = 5, CHANGES_DATA = 6, SURPLUS = 7,
               DIRTY_PADDING = 8, LEAKS = 9, IGNORES_VALID = 10;
    reg [7:0] held;
    reg [2:0] at;
    reg owes, has_run;
    wire [7:0] fault = at == 0 ? s_axis_in_tdata : held;
    wire is_free = !m_axis_out_tvalid || m_axis_out_tready;
    wire takes = s_axis_in_tready && (s_axis_in_tvalid || at != 0 && held == IGNORES_VALID);
    wire is_wrong = at == 6 && (fault == WRONG_DATA || fault == LEAKS && has_run);
    assign s_axis_in_tready = is_free && !(at == 5 && held == HANGS);

    always @(posedge aclk) begin
        if (is_free) begin
            m_axis_out_tvalid <= takes || owes;
            m_axis_out_tdata <= s_axis_in_tdata ^ {fault == DIRTY_PADDING, 6'd0, is_wrong};
            m_axis_out_tlast <= s_axis_in_tlast && fault != NO_LAST;
            m_axis_out_tuser <= s_axis_in_tuser && fault != NO_USER;
            owes <= takes && at == 7 && fault == SURPLUS;
        end else begin
            m_axis_out_tvalid <= held != DROPS_VALID;
            m_axis_out_tdata <= m_axis_out_tdata + {7'd0, held == CHANGES_DATA};
        end
        if (takes) begin
            at <= at + 1;
            held <= fault;
            has_run <= has_run || at == 7;
        end
        if (!aresetn) {m_axis_out_tvalid, at, owes, has_run} <= 0;
    end
endmodule
