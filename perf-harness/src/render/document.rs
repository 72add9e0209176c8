//! A report as headings, paragraphs and tables of plain text, and its two textual forms.

use comfy_table::CellAlignment;

/// A preset of comfy-table with no other line.
const RULE_UNDER_HEADER: &str = "     --            ";

#[derive(Clone, Debug, PartialEq)]
pub enum Block {
    Heading(String),
    Paragraph(String),
    List(Vec<String>),
    Table(Table),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Table {
    pub columns: Vec<Column>,
    pub rows: Vec<Vec<String>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Column {
    pub title: String,
    pub is_numeric: bool,
}

impl Column {
    pub fn text(title: impl Into<String>) -> Column {
        Column { title: title.into(), is_numeric: false }
    }

    pub fn number(title: impl Into<String>) -> Column {
        Column { title: title.into(), is_numeric: true }
    }
}

pub fn to_terminal(blocks: &[Block]) -> String {
    let render = |block: &Block| match block {
        Block::Heading(text) => format!("== {} ==", printable(text)),
        Block::Paragraph(text) => printable(text),
        Block::List(items) => {
            let item = |text: &String| format!("- {}", printable(text).replace('\n', "\n    "));
            items.iter().map(item).collect::<Vec<_>>().join("\n")
        }
        Block::Table(table) => grid(table, RULE_UNDER_HEADER, printable).trim_fmt(),
    };
    blocks.iter().map(render).collect::<Vec<_>>().join("\n\n") + "\n"
}

pub fn to_markdown(blocks: &[Block]) -> String {
    let render = |block: &Block| match block {
        Block::Heading(text) => format!("### {}", escape_markdown(text)),
        Block::Paragraph(text) => escape_markdown(text),
        Block::List(items) => {
            let item = |text: &String| format!("- {}", escape_markdown(text));
            items.iter().map(item).collect::<Vec<_>>().join("\n")
        }
        Block::Table(table) => {
            let grid = grid(table, comfy_table::presets::ASCII_MARKDOWN, escape_markdown);
            let mut lines: Vec<String> = grid.lines().collect();
            let rule = |column: &Column| if column.is_numeric { "---:|" } else { "---|" };
            lines[1] = format!("|{}", table.columns.iter().map(rule).collect::<String>());
            lines.join("\n")
        }
    };
    blocks.iter().map(render).collect::<Vec<_>>().join("\n\n") + "\n"
}

fn grid(table: &Table, preset: &str, escape: fn(&str) -> String) -> comfy_table::Table {
    let mut grid = comfy_table::Table::new();
    grid.load_preset(preset).set_header(table.columns.iter().map(|column| escape(&column.title)));
    for row in &table.rows {
        grid.add_row(row.iter().map(|text| escape(text)));
    }
    for (shown, _) in grid.column_iter_mut().zip(&table.columns).filter(|(_, c)| c.is_numeric) {
        shown.set_cell_alignment(CellAlignment::Right);
    }
    grid
}

/// Keeps a name or a compiler's message from steering the terminal.
fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n', " ")
}

fn escape_markdown(text: &str) -> String {
    let mut escaped = String::new();
    for c in printable(text).chars() {
        match c {
            '\n' => escaped.push_str("<br>"),
            '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '|' | '&' | '#' | '~' | '$' | '@' => {
                escaped.extend(['\\', c]);
            }
            _ => escaped.push(c),
        }
    }
    escaped
}
