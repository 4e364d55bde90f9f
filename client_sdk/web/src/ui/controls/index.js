/** The built-in types of node. */

export { Camera } from "../camera.js";
export { Canvas } from "../canvas.js";
export { Key } from "../keyboard.js";
export { Widget as Box } from "../widget.js";
export { Button, Toggle, ToggleGroup } from "./buttons.js";
export { Image, ProgressBar, Text } from "./graphics.js";
export { Column, Grid, Panel, Row, Spacer } from "./groups.js";
export { InputField } from "./input_field.js";
export { List } from "./lists.js";
export { Dropdown, Modal } from "./popups.js";
export { ScrollView } from "./scroll_view.js";
export { Scrollbar, Slider } from "./tracks.js";
