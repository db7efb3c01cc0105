export { WebSocketTransport } from "../../runtime/sockets/websocket.js";
