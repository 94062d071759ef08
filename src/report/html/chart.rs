//! Charts as inline SVG: marks on two axes, and a legend that the page lays out.

use std::error::Error;
use std::io;

use plotters::element::DashedPathElement;
use plotters::prelude::*;

use super::axis::Axis;
use crate::report::Unit;

pub(super) const WIDE: u32 = 1080;
pub(super) const HALF: u32 = 530;

pub(super) const INK: RGBColor = RGBColor(0x37, 0x41, 0x51);
pub(super) const GREY: RGBColor = RGBColor(0xb4, 0xba, 0xc4);
const GRID: RGBColor = RGBColor(0xe8, 0xea, 0xee);

/// Paul Tol's muted scheme, which readers with colour blindness can tell apart, and an orange.
pub(super) const PALETTE: [RGBColor; 10] = [
    RGBColor(0x33, 0x22, 0x88),
    RGBColor(0x44, 0xaa, 0x99),
    RGBColor(0xcc, 0x66, 0x77),
    RGBColor(0xdd, 0xcc, 0x77),
    RGBColor(0x88, 0xcc, 0xee),
    RGBColor(0x11, 0x77, 0x33),
    RGBColor(0xaa, 0x44, 0x99),
    RGBColor(0x99, 0x99, 0x33),
    RGBColor(0x88, 0x22, 0x55),
    RGBColor(0xee, 0x88, 0x44),
];

pub(super) fn css(RGBColor(red, green, blue): RGBColor) -> String {
    format!("#{red:02x}{green:02x}{blue:02x}")
}

pub(super) type Point = (f64, f64);

pub(super) enum Mark {
    Area(Vec<Point>),
    Line(Vec<Point>),
    Dashes(Vec<Point>),
    Dots(Vec<Point>),
    Bar([Point; 2]),
    /// A translucent area, for an interval.
    Band(Vec<Point>),
}

/// A chart ready for the page.
pub(super) struct Figure {
    pub title: String,
    pub caption: String,
    pub is_wide: bool,
    pub svg: String,
    /// Names with their CSS colours.
    pub legend: Vec<(String, String)>,
}

pub(super) struct Chart {
    x: Axis,
    y: Axis,
    size: (u32, u32),
    marks: Vec<(RGBColor, Mark)>,
    legend: Vec<(String, String)>,
}

impl Chart {
    pub(super) fn new(x: Axis, y: Axis, width: u32) -> Self {
        Self { x, y, size: (width, 290), marks: Vec::new(), legend: Vec::new() }
    }

    /// A horizontal bar for each row, made of that row's amount of each part. Parts that are always 0 are left out.
    pub(super) fn bars(
        title: &str,
        unit: Unit,
        parts: &[(String, RGBColor)],
        rows: &[(&str, Vec<f64>)],
        width: u32,
    ) -> Self {
        let longest = rows.iter().map(|(_, amounts)| amounts.iter().sum()).fold(0.0, f64::max);
        let names = Axis::words("", rows.iter().rev().map(|(name, _)| (*name).to_owned()));
        let mut chart = Self::new(Axis::up_to(title, longest, unit), names, width);
        chart.size.1 = 56 + 28 * rows.len() as u32;
        for (position, (_, amounts)) in rows.iter().rev().enumerate() {
            let (y, mut x) = (position as f64, 0.0);
            for (amount, (_, colour)) in amounts.iter().zip(parts).filter(|(amount, _)| **amount > 0.0) {
                chart.mark(*colour, Mark::Bar([(x, y - 0.34), (x + amount, y + 0.34)]));
                x += amount;
            }
        }
        let used = parts.iter().enumerate().filter(|(part, _)| rows.iter().any(|(_, amounts)| amounts[*part] > 0.0));
        used.for_each(|(_, (name, colour))| chart.name(*colour, name));
        chart
    }

    pub(super) fn mark(&mut self, colour: RGBColor, mark: Mark) {
        self.marks.push((colour, mark));
    }

    /// Adds a colour to the legend.
    pub(super) fn name(&mut self, colour: RGBColor, name: &str) {
        self.legend.push((name.into(), css(colour)));
    }

    pub(super) fn figure(self, title: &str, caption: &str) -> io::Result<Figure> {
        let mut svg = String::new();
        self.draw(&mut svg).map_err(|error| io::Error::other(error.to_string()))?;
        Ok(Figure {
            title: title.into(),
            caption: caption.into(),
            is_wide: self.size.0 == WIDE,
            svg,
            legend: self.legend,
        })
    }

    fn draw(&self, svg: &mut String) -> Result<(), Box<dyn Error>> {
        let area = SVGBackend::with_string(svg, self.size).into_drawing_area();
        let title_room = if self.y.title.is_empty() { 0 } else { 22 };
        let mut chart = ChartBuilder::on(&area)
            .margin_top(8)
            .margin_right(24)
            .x_label_area_size(46)
            .y_label_area_size(7 * self.y.label_length() as u32 + 16 + title_room)
            .build_cartesian_2d(self.x.clone(), self.y.clone())?;
        let font = ("sans-serif", 15).into_font().color(&INK);
        let mut mesh = chart.configure_mesh();
        if self.y.title.is_empty() {
            mesh.disable_y_mesh();
        }
        mesh.bold_line_style(GRID)
            .axis_style(GREY)
            .label_style(font)
            .x_desc(&self.x.title)
            .y_desc(&self.y.title)
            .draw()?;
        let plot = chart.plotting_area();
        for (colour, mark) in &self.marks {
            match mark {
                Mark::Area(points) => plot.draw(&Polygon::new(points.clone(), colour))?,
                Mark::Band(points) => plot.draw(&Polygon::new(points.clone(), colour.mix(0.18)))?,
                Mark::Line(points) => plot.draw(&PathElement::new(points.clone(), colour.stroke_width(2)))?,
                Mark::Dashes(points) => {
                    plot.draw(&DashedPathElement::new(points.clone(), 7, 5, colour.stroke_width(1)))?
                }
                Mark::Dots(points) => {
                    points.iter().try_for_each(|&at| plot.draw(&Circle::new(at, 3, colour.filled())))?
                }
                Mark::Bar(corners) => plot.draw(&Rectangle::new(*corners, colour.filled()))?,
            }
        }
        Ok(area.present()?)
    }
}
