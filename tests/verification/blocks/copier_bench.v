// Drives a whole shell at its pins, in four-state logic, as a host and a memory. The design (see tests/unit/hls/shell.c)
// copies W x H x 2 elements of i10, in three lanes, each xor its lane and `key`.
module copier_bench;
    localparam CONTROL = 'h00, IRQ_MASTER = 'h04, IRQ_ENABLE = 'h08, IRQ_STATUS = 'h0c, HOLD = 'h10, FRAMES = 'h14;
    localparam ERRORS = 'h18, W = 'h40, H = 'h44, KEY = 'h48, IN = 'h50, IN_PLANE = 'h60, OUT = 'h68, OUT_ROW = 'h70;
    localparam OUT_PLANE = 'h78, BYTES = 8192, IN_AT = 'h0fe6, OUT_AT = 'h0306, GUARD = 8'ha5;

    reg aclk = 0, aresetn = 0;
    reg [11:0] s_axil_awaddr, s_axil_araddr;
    reg [31:0] s_axil_wdata;
    reg [3:0] s_axil_wstrb;
    reg s_axil_awvalid = 0, s_axil_wvalid = 0, s_axil_bready = 0, s_axil_arvalid = 0, s_axil_rready = 0;
    wire s_axil_awready, s_axil_wready, s_axil_bvalid, s_axil_arready, s_axil_rvalid, irq;
    wire [1:0] s_axil_bresp, s_axil_rresp, m_axi_awburst, m_axi_arburst;
    wire [31:0] s_axil_rdata, m_axi_awaddr, m_axi_araddr;
    wire [7:0] m_axi_awlen, m_axi_arlen, m_axi_wstrb;
    wire [2:0] m_axi_awsize, m_axi_arsize, m_axi_awprot, m_axi_arprot;
    wire [3:0] m_axi_awcache, m_axi_arcache;
    wire [63:0] m_axi_wdata;
    wire m_axi_awid, m_axi_arid, m_axi_awvalid, m_axi_arvalid, m_axi_wlast, m_axi_wvalid, m_axi_bready, m_axi_rready;
    reg [63:0] m_axi_rdata;
    reg [1:0] m_axi_bresp = 0, m_axi_rresp = 0;
    reg m_axi_awready = 0, m_axi_wready = 0, m_axi_bvalid = 0, m_axi_arready = 0, m_axi_rvalid = 0, m_axi_rlast;
    wire m_axi_bid = 0, m_axi_rid = 0;
    copier copier (.*);

    always #1 aclk = !aclk;
    initial #100000 $fatal(1, "deadlock");

    task automatic check(input ok, input [8*60-1:0] what);
        if (ok !== 1'b1) $fatal(1, "at %0t: %0s", $time, what);
    endtask

    task automatic pause;
        while ($random % 3 == 0) @(posedge aclk);
    endtask

    always @(posedge aclk) if (aresetn) begin
        check(^{m_axi_awvalid, m_axi_wvalid, m_axi_bready, m_axi_arvalid, m_axi_rready, irq} !== 1'bx, "X in control");
        if (m_axi_awvalid) check(^{m_axi_awaddr, m_axi_awlen} !== 1'bx, "X in a write's address");
        if (m_axi_wvalid) check(^{m_axi_wdata, m_axi_wstrb, m_axi_wlast} !== 1'bx, "X in a write's data");
        if (m_axi_arvalid) check(^{m_axi_araddr, m_axi_arlen} !== 1'bx, "X in a read's address");
    end

    // ---- The memory: one burst at a time each way. It takes a write's address only once it sees its data. ----

    reg [7:0] memory[0:BYTES-1];

    always begin : reads
        integer at, left, b;
        do @(posedge aclk); while (m_axi_arvalid !== 1);
        m_axi_arready <= 1;
        @(posedge aclk) m_axi_arready <= 0;
        at = m_axi_araddr;
        for (left = m_axi_arlen; left >= 0; left--) begin
            pause;
            for (b = 0; b < 8; b++) m_axi_rdata[8*b+:8] <= memory[at++];
            {m_axi_rvalid, m_axi_rlast} <= {1'b1, left == 0};
            do @(posedge aclk); while (!m_axi_rready);
            {m_axi_rvalid, m_axi_rdata, m_axi_rlast} <= {1'b0, 65'bx};
        end
    end

    always begin : writes
        integer at, left, b;
        do @(posedge aclk); while ((m_axi_awvalid && m_axi_wvalid) !== 1);
        m_axi_awready <= 1;
        @(posedge aclk) m_axi_awready <= 0;
        at = m_axi_awaddr;
        for (left = m_axi_awlen; left >= 0; left--) begin
            pause;
            m_axi_wready <= 1;
            do @(posedge aclk); while (!m_axi_wvalid);
            m_axi_wready <= 0;
            check(m_axi_wlast == (left == 0), "wrong wlast");
            for (b = 0; b < 8; b++) if (m_axi_wstrb[b]) memory[at+b] = m_axi_wdata[8*b+:8];
            at += 8;
        end
        m_axi_bvalid <= 1;
        do @(posedge aclk); while (!m_axi_bready);
        m_axi_bvalid <= 0;
    end

    // ---- The host ----

    task write_bytes(input [11:0] offset, input [31:0] data, input [3:0] strobes);
        fork
            begin
                pause;
                {s_axil_awvalid, s_axil_awaddr} <= {1'b1, offset};
                do @(posedge aclk); while (!s_axil_awready);
                {s_axil_awvalid, s_axil_awaddr} <= {1'b0, 12'bx};
            end
            begin
                pause;
                {s_axil_wvalid, s_axil_wdata, s_axil_wstrb} <= {1'b1, data, strobes};
                do @(posedge aclk); while (!s_axil_wready);
                {s_axil_wvalid, s_axil_wdata, s_axil_wstrb} <= {1'b0, 36'bx};
            end
        join
        pause;
        s_axil_bready <= 1;
        do @(posedge aclk); while (!s_axil_bvalid);
        s_axil_bready <= 0;
        check(s_axil_bresp == 0, "a write was refused");
    endtask

    task write(input [11:0] offset, input [31:0] data);
        write_bytes(offset, data, 4'hf);
    endtask

    task read(input [11:0] offset);
        {s_axil_arvalid, s_axil_araddr} <= {1'b1, offset};
        do @(posedge aclk); while (!s_axil_arready);
        {s_axil_arvalid, s_axil_araddr} <= {1'b0, 12'bx};
        pause;
        s_axil_rready <= 1;
        do @(posedge aclk); while (!s_axil_rvalid);
        s_axil_rready <= 0;
    endtask

    task reads_as(input [11:0] offset, input [31:0] value);
        read(offset);
        if (s_axil_rdata !== value) $fatal(1, "at %0t: register %h is %h, not %h", $time, offset, s_axil_rdata, value);
    endtask

    task wait_for_done;
        do read(CONTROL); while (!s_axil_rdata[1]);
    endtask

    // Checks the output, and that no byte around it has changed; then puts the guard back.
    task check_output(input integer width, height, input [9:0] key, input integer row, plane);
        integer x, y, z, from, to;
        reg signed [9:0] element;
        reg signed [15:0] extended;
        for (z = 0; z < 2; z++) for (y = 0; y < height; y++) for (x = 0; x < width; x++) begin
            from = IN_AT + 2 * (x + width * (y + height * z));
            to = OUT_AT + 2 * x + row * y + plane * z;
            element = {memory[from+1], memory[from]} ^ key ^ x % 3;
            extended = element;
            check({memory[to+1], memory[to]} == extended, "wrong output");
            {memory[to+1], memory[to]} = {2{GUARD}};
        end
        for (to = 0; to < IN_AT; to++) check(memory[to] == GUARD, "a byte outside the output was written");
    endtask

    initial begin
        for (int at = 0; at < BYTES; at++) memory[at] = at < IN_AT ? GUARD : $random;
        @(posedge aclk) aresetn <= 1;
        reads_as(CONTROL, 'h04);
        reads_as(KEY, 'h1d);
        reads_as('hffc, 0);
        write(IN, IN_AT);
        reads_as(IN_PLANE, 2 * 40 * 9);
        write_bytes(OUT, 'h1234_5600 | OUT_AT, 4'b0001);
        write_bytes(OUT, 'h1234_0078 | OUT_AT, 4'b0010);
        reads_as(OUT, OUT_AT);

        // The reset values, and an interrupt.
        write(IRQ_ENABLE, 1);
        write(IRQ_MASTER, 1);
        write(CONTROL, 1);
        reads_as(CONTROL, 'h08);
        wait (irq) @(posedge aclk);
        check_output(40, 9, -3, 80, 720);
        reads_as(CONTROL, 'h206);
        reads_as(CONTROL, 'h204);
        write(IRQ_STATUS, 1);
        write(IRQ_ENABLE, 0);
        check(!irq, "irq stays high");

        // Strides follow the sizes. What is written just after a start is for the next frame.
        write(W, 17);
        write(H, 5);
        write(CONTROL, 1);
        write(KEY, 6);
        reads_as(HOLD, 2);
        wait_for_done;
        check_output(17, 5, -3, 34, 170);

        // Held values wait, even through a frame.
        write(HOLD, 1);
        write(W, 1);
        write(KEY, 9);
        write(OUT_ROW, 38);
        write(OUT_PLANE, 402);
        write(CONTROL, 1);
        wait_for_done;
        check_output(17, 5, 6, 34, 170);
        write(HOLD, 0);
        write(CONTROL, 1);
        wait_for_done;
        check_output(1, 5, 9, 38, 402);
        reads_as(ERRORS, 0);

        // Sizes are kept in range.
        write(W, 0);
        write(H, 'h10003);
        write(CONTROL, 1);
        wait_for_done;
        check_output(1, 9, 9, 38, 402);
        reads_as(H, 9);
        write(W, 8);
        write(H, 2);
        reads_as(ERRORS, 4);
        write(ERRORS, 4);

        // Each fault has its flag, and the frame still ends.
        for (int fault = 0; fault < 3; fault++) begin
            m_axi_rresp <= fault == 0 ? 2 : 0;
            m_axi_bresp <= fault == 1 ? 3 : 0;
            write(IN, IN_AT + (fault == 2));
            write(CONTROL, 1);
            wait_for_done;
            reads_as(ERRORS, fault == 2 ? 8 : 1 << fault);
            write(ERRORS, 'hf);
        end
        write(IN, IN_AT);
        reads_as(FRAMES, 8);

        // Auto-restart runs until it is switched off.
        write(CONTROL, 'h81);
        repeat (3) wait_for_done;
        write(CONTROL, 0);
        do read(CONTROL); while (!s_axil_rdata[2]);
        repeat (500) @(posedge aclk);
        reads_as(FRAMES, 12);
        reads_as(ERRORS, 0);
        check_output(8, 2, 9, 38, 402);
        $display("passed");
        $finish;
    end
endmodule
