package chat;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import chat.Chat.Line;
import java.lang.reflect.Type;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import org.springframework.messaging.converter.CompositeMessageConverter;
import org.springframework.messaging.converter.JacksonJsonMessageConverter;
import org.springframework.messaging.converter.StringMessageConverter;
import org.springframework.messaging.simp.stomp.StompHeaders;
import org.springframework.messaging.simp.stomp.StompSession;
import org.springframework.messaging.simp.stomp.StompSessionHandlerAdapter;
import org.springframework.scheduling.concurrent.SimpleAsyncTaskScheduler;
import org.springframework.web.socket.client.standard.StandardWebSocketClient;
import org.springframework.web.socket.messaging.WebSocketStompClient;

/** A WebSocket STOMP client of the application. The receipts that it waits for are the broker's. */
class Visitor extends StompSessionHandlerAdapter implements AutoCloseable {
    static final int PATIENCE = 30;

    record Delivery(StompHeaders headers, Line line) {}

    final StompSession session;
    private final SimpleAsyncTaskScheduler scheduler = new SimpleAsyncTaskScheduler();
    private final BlockingQueue<Delivery> deliveries = new LinkedBlockingQueue<>();

    Visitor(int port, String user) throws Exception {
        var client = new WebSocketStompClient(new StandardWebSocketClient());
        client.setTaskScheduler(scheduler);
        client.setMessageConverter(new CompositeMessageConverter(
                List.of(new StringMessageConverter(), new JacksonJsonMessageConverter())));
        session = client.connectAsync("ws://127.0.0.1:{port}/chat?{user}", this, port, user)
                .get(PATIENCE, SECONDS);
        session.setAutoReceipt(true);
    }

    @Override
    public Type getPayloadType(StompHeaders headers) {
        return Line.class;
    }

    @Override
    public void handleFrame(StompHeaders headers, Object payload) {
        deliveries.add(new Delivery(headers, (Line) payload));
    }

    void subscribe(String destination) throws Exception {
        subscribe(destination, Map.of());
    }

    void subscribe(String destination, Map<String, String> more) throws Exception {
        var headers = new StompHeaders();
        headers.setDestination(destination);
        headers.setAll(more);
        awaitReceipt(session.subscribe(headers, this));
    }

    void acknowledge(Delivery delivery) throws Exception {
        awaitReceipt(session.acknowledge(delivery.headers().getAck(), true));
    }

    Delivery take() throws InterruptedException {
        var delivery = deliveries.poll(PATIENCE, SECONDS);
        assertThat(delivery).as("a message").isNotNull();
        return delivery;
    }

    private static void awaitReceipt(StompSession.Receiptable frame) throws Exception {
        var receipt = new CompletableFuture<Void>();
        frame.addReceiptTask(() -> receipt.complete(null));
        receipt.get(PATIENCE, SECONDS);
    }

    @Override
    public void close() {
        session.disconnect();
        scheduler.close();
    }
}
